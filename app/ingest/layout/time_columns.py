"""Which columns tell the time."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.axis import Axis, by_period
from app.forecasting.series.frequency import regularity
from app.forecasting.series.timeline import months_of
from app.forecasting.series.times import DAY, Times, distinct, with_offsets
from app.ingest.cells import words
from app.ingest.cells.date_texts import date_parts
from app.ingest.cells.dates import POSITION, Dates, as_positions, read_dates
from app.ingest.cells.numbers import has_fractions, is_numeric
from app.ingest.cells.table import Column, Table, matching, names_of, shown, unreadable
from app.ingest.layout import time_parts as parts
from app.ingest.layout.layout import Context
from app.schemas.reading import DayPeriods

_YEAR_1955 = -5479 * DAY
_DIGITS = re.compile(r"\d{5,}")
_PACKED_DATE = re.compile(r"(19|20)\d\d[0-5]\d{1,2}|(19|20)?\d\d(0[1-9]|1[0-2])[0-3]\d")


class TimeColumn(NamedTuple):
    column: Column
    dates: Dates  # For the column's distinct texts.
    day_periods: DayPeriods | None = None

    @property
    def is_dated(self) -> Flags:
        is_read, codes = self.dates.is_read, self.column.codes
        return np.ones(len(codes), bool) if is_read.all() else is_read[codes]

    @property
    def moments(self) -> Integers:
        return distinct(self.dates.clock[self.dates.is_read])

    @property
    def is_days(self) -> bool:
        has_days = "d" in self.dates.order or self.dates.format == "serial"
        return has_days and not (self.moments % DAY).any()

    @property
    def share_of_numbers_read(self) -> float:
        return self.dates.read_count / max(int(matching(self.column.distinct, r"^-?\d").sum()), 1)


def find_time(table: Table, context: Context) -> TimeColumn | None:
    options = context.options
    if options.time_column:
        columns = table.find([options.time_column], "time_column")
        return _from_named_columns(columns, context) if columns else None
    taken = table.find([*options.value_columns, *options.id_columns])
    columns = table.without(names_of(taken))
    # Among thousands of columns, time is at one of the ends.
    return _search(columns[:30] + columns[30:][-30:], context, keeps_a_value=not taken)


def read_time(column: Column, context: Context) -> TimeColumn | None:
    options, usual = context.options, (context.previous and context.previous.date_format) or ""
    dates = read_dates(column, options.date_format, usual, options.frequency)
    if dates is None or not dates.read_count:
        return None
    time = TimeColumn(column, dates)
    dated, filled = np.count_nonzero(time.is_dated), np.count_nonzero(column.filled)
    return time if 2 * (dated + 2) > filled else None


def axis_of(dates: Dates, codes: Integers, context: Context) -> Axis:
    """`codes` holds each record's index into the dates, all of which were read."""
    clock, offsets, options = dates.clock, dates.offsets, context.options
    if dates.format == POSITION:
        return Axis.of_counts(clock, codes)
    times = Times(clock) if offsets is None else with_offsets(clock, offsets)
    axis, alias = Axis.of(times.in_zone(options.timezone), codes), options.frequency
    grouped = by_period(axis, alias, is_combined=options.combines_rows) if alias else axis
    if grouped.ungrouped:
        span = f"from {axis.label(0)} to {axis.label(-1)}"
        context.notes.repair("grouped_by_period", f"Times {span} were put into periods of {alias}.")
    return grouped


def _from_named_columns(columns: list[Column], context: Context) -> TimeColumn:
    """The time that the caller's columns hold."""
    days = parts.from_calendar(columns) or columns[0]
    is_numbered = context.previous and context.previous.day_periods
    source = days if is_numbered else parts.with_time_of_day(days, columns)
    if rest := [column for column in columns if column.name not in source.names]:
        time = read_time(days, context) if source is days and len(rest) == 1 else None
        if time and time.is_days:
            return TimeColumn(*parts.with_day_periods(time.column, time.dates, rest[0], context))
        source = parts.joined(*(p for column in columns for p in (column, " ")), name=days.name)
    time, given = read_time(source, context), context.options.date_format
    if time and (given or time.is_dated.mean() > 0.5):
        return time
    may_count = not (given or _resembles_dates(source, is_first=False))
    if time := (_as_steps(source) if may_count else None) or time:
        return time
    raise _not_dates(source, context)


def _search(columns: list[Column], context: Context, *, keeps_a_value: bool) -> TimeColumn | None:
    """Columns named for time come first, then other dates, and last numbers that look like time."""
    written = [column for column in columns if parts.holds_dates(column)]
    named = [column for column in columns if words.names_time(column.name)]
    numeric = [column for column in columns if is_numeric(column)]
    spare = numeric if len(numeric) > keeps_a_value else []
    free = [column for column in columns if spare or column not in numeric]
    tiers = (
        [*(c for c in named if c in written), *filter(None, [parts.from_calendar(columns)])],
        [c for c in named if c not in written and c in free],
        [c for c in written if c not in named],
    )
    constant = None
    for tier in tiers:
        if (time := _finest(tier, columns, context)) and len(time.moments) > 1:
            return time
        constant = constant or time
    if constant or not columns:
        return constant
    # Dates that were passed over would leave the rows in an order that nobody has checked.
    suspects = [column for column in free if _resembles_dates(column, column is columns[0])]
    if context.options.date_format:
        return _from_named_columns((named or written or suspects or columns)[:1], context)
    if unread := [c for c in named + written if c not in numeric and not _cycles(c)]:
        raise _not_dates(unread[0], context)
    if not (time := _numeric_dates(spare, context)) and suspects:
        raise _not_dates(suspects[0], context)
    return time or _by_steps(columns, spare, context)


def _finest(sources: list[Column], columns: list[Column], context: Context) -> TimeColumn | None:
    """The finest time among several, such as a date beside a month. Regular ones come first."""
    times = []
    for days in sources:
        repeats = len(days.distinct) < len(days.stored)
        source = parts.with_time_of_day(days, columns) if repeats else days
        try:
            time = read_time(source, context)
        except InvalidInput:
            if days is sources[0]:
                raise
            continue
        # Some of a column of counts may pass for years or serials, but not nearly all of it.
        if time and not (is_numeric(source) and time.share_of_numbers_read < 0.9):
            times.append(time)
    # Times of a race, such as 10.25, pass for a month and a year, but not for regular ones.
    times = [t for t in times if t.dates.format != "%m.%y" or regularity(t.moments) > 0.5]
    if len(times) > 1:
        times = [t for t in times if len(t.moments) > 1 and regularity(t.moments) > 0.5] or times
        most = max(len(time.moments) for time in times)
        times = [time for time in times if 2 * len(time.moments) > most]
    time = times[0] if times else None
    periods = [c for c in columns if words.names_day_period(c.name) and parts.counts_day_periods(c)]
    if time and periods and time.is_days and len(time.moments) < time.is_dated.sum():
        return TimeColumn(*parts.with_day_periods(time.column, time.dates, periods[0], context))
    return time


def misdated(place: str, text: str, time: TimeColumn | None, remedy: str) -> InvalidInput:
    wanted = f"a date in the format {time.dates.format}" if time else "a date"
    problem = f"Expected {wanted} in {place}, but got {shown(text) if text else 'nothing'}."
    return unreadable(f"{problem} Correct or remove it, or give {remedy}.", code="unreadable_date")


def _not_dates(column: Column, context: Context) -> InvalidInput:
    given, examples = context.options.date_format, column.sample[:3]
    wanted = f"dates in the format {given}" if given else "dates with a year"
    is_ordinal = any(re.fullmatch(r"\d{7}", text) for text in examples)
    patterns = " (%Y%j for days of the year, %Y0%m for months)" if is_ordinal else ""
    return unreadable(
        f"Expected {wanted} in column {column.name!r}, but it holds "
        f"{', '.join(map(shown, examples)) or 'nothing'}. Give `date_format`{patterns} or "
        "`time_column`, or `time_column=none` to take the rows in their order, without time.",
        code="unreadable_date",
    )


def _resembles_dates(column: Column, is_first: bool) -> bool:
    """Whether its labels are mostly digits, or its numbers a year and a count run together."""
    if words.names_entity(column.name):
        return False
    if not is_numeric(column):
        has_digits = column.mostly(lambda text: 2 * sum(map(str.isdigit, text)) >= len(text) > 3)
        return has_digits and (is_first or column.mostly(re.compile(r"(19|20)\d\d").search))
    if not column.mostly(_PACKED_DATE.fullmatch):
        return False
    steps = np.diff(distinct(as_positions(column.distinct).clock))
    return len(steps) > 1 and bool(np.median(steps) <= 16)


def _cycles(column: Column) -> bool:
    """Whether it runs through the months or quarters in order, without years."""
    found = [date_parts(words.folded(text))[1] for text in column.take(slice(50)).cells.to_pylist()]
    numbers = [part[0] for part in found if len(part) == 1]
    return 2 * len(numbers) > len(found) and all(b in (a + 1, 1) for a, b in pairwise(numbers))


def _numeric_dates(numeric: list[Column], context: Context) -> TimeColumn | None:
    """Unnamed numbers are time only in the first or last column, and if they are regular."""
    for column in numeric[:1] + numeric[-1:]:
        with suppress(InvalidInput):
            time = None if words.names_code(column.name) else read_time(column, context)
            if time and time.share_of_numbers_read > 0.8 and len(time.moments) > 2:
                # Early serials are far more often running numbers, such as 10001 and 10002.
                is_early = time.dates.format == "serial" and time.moments[0] < _YEAR_1955
                if regularity(time.moments) > 0.7 and not is_early:
                    return time
    return None


def _by_steps(columns: list[Column], numeric: list[Column], context: Context) -> TimeColumn | None:
    """Without dates, a column of step numbers may give the order, or show where a series ends."""
    # `data` means a date in several languages, but not where it holds measurements.
    plain = [c for c in numeric if c.name.lower() == "data" and not c.mostly(_DIGITS.fullmatch)]
    named = [column for column in numeric if words.names_time(column.name) and column not in plain]
    is_split = sum(bool(words.calendar_part(column.name)) for column in named) > 1
    for column in named:
        # Months 1 to 12, again and again, leave the rows in their order.
        repeats = columns == numeric and words.calendar_part(column.name) and _cycles(column)
        # Nor does a month or a day count the steps, where it takes both to tell the rows apart.
        is_part = is_split and len(column.distinct) < len(column.stored)
        if not (repeats or is_part) and (time := _as_steps(column)):
            return time
    if unread := next((column for column in named if not _cycles(column)), None):
        raise _not_dates(unread, context)
    for column in numeric:
        if not (column in named or words.repeats_the_date(column.name)) and _restarts(column):
            raise unreadable(
                f"Column {column.name!r} counts up and starts again, so the rows may be several "
                "series. Give `time_column`, the column that counts the steps, with `id_columns`. "
                "Or give `time_column=none` to take the rows in their order.",
                "time_column",
                "ambiguous_ids",
            )
    has_row_numbers = columns[0] in numeric and words.names_counter(columns[0].name)
    return _as_steps(columns[0]) if has_row_numbers else None


def _as_steps(column: Column) -> TimeColumn | None:
    """Whole numbers that count the steps."""
    time = TimeColumn(column, as_positions(column.distinct))
    if time.share_of_numbers_read < 1 or 2 * time.is_dated.sum() <= column.filled.sum():
        return None
    steps = np.diff(time.moments)
    is_even = len(set(steps.tolist())) <= 1 or ((steps == 1).mean() > 0.8 and steps.mean() < 2)
    return time if is_even and (len(steps) > 1 or words.names_time(column.name)) else None


def _restarts(column: Column) -> bool:
    """Whether it counts up in even steps, falls back to where it began, and counts up again."""
    if has_fractions(column):
        return False
    counts = as_positions(column.distinct)
    if len(numbers := counts.clock[column.codes][counts.is_read[column.codes]]) < 6:
        return False
    steps, is_back = np.diff(numbers), numbers[1:] == numbers.min()
    usual = np.median(steps[~is_back]) if 0 < is_back.mean() < 0.5 else 0
    return bool(usual > 0 and (steps[~is_back] == usual).mean() > 0.8)


def refuse_fiscal_years(time: TimeColumn, context: Context) -> None:
    """In a year that runs from April to March, January belongs to the next calendar year."""
    if context.options.date_format or time.dates.order not in ("ym", "yq"):
        return
    clock = time.dates.clock[time.dates.is_read]
    steps, step = np.diff(months_of(clock // DAY)), 1 if time.dates.order == "ym" else 3
    is_back = steps == step - 12
    if len(steps) > 2 and is_back.any() and np.isin(steps, (step, step - 12, step + 12)).all():
        before, after = (Times(clock).label(int(is_back.argmax()) + n)[:7] for n in (0, 1))
        raise unreadable(
            f"{after} follows {before}, so the years seem not to start in January. Give calendar "
            f"years, or `date_format`: {time.dates.format} if they are that already.",
            code="ambiguous_date",
        )
