"""Time that is spread over several columns: a year and a month, or a day and a part of it."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from app.forecasting.arrays import Integers
from app.forecasting.series.times import DAY, HOUR, MINUTE, Times, to_clock, to_utc
from app.ingest.cells import words
from app.ingest.cells.date_texts import TIME_OF_DAY, looks_like_date, period_of_year, split_time
from app.ingest.cells.dates import Dates, as_positions
from app.ingest.cells.numbers import looks_like_number
from app.ingest.cells.table import Column, unreadable
from app.ingest.layout.layout import Context
from app.schemas.reading import DayPeriods

_DOTTED_TIME = r"^([012]?\d)\.([0-5]\d)\.(00)$"
_COMPACT_TIME = r"^([012]\d)([0-5]\d)([0-5]\d)?$"
_SMALL = re.compile(r"(\d\d?)(\.0)?", re.ASCII)
_HOUR = re.compile(r"(HE ?)?([01]?\d|2[0-5])(\.0)?")  # Not a heart rate, which is also `hr`.


def holds_dates(column: Column) -> bool:
    return column.mostly(lambda text: not looks_like_number(text) and looks_like_date(text))


def holds_years(column: Column) -> bool:
    year = re.compile(r"\D*(1[6-9]|2[01])\d\d(\.0)?\D*")
    return column.mostly(lambda text: year.fullmatch(text) and looks_like_date(text))


def part_of_year(column: Column) -> str | None:
    """The mark that makes each cell a month, quarter or week, if the column holds those."""
    mark = {"month": "", "quarter": "Q", "week": "W"}.get(words.calendar_part(column.name) or "")
    is_named = words.names_time(column.name)
    # Labels such as M1, W2 and S3 are as often ids, whereas month names and Q1 are not.
    if column.mostly(lambda t: (is_named or t[1:].isalpha() or "Q" in t) and period_of_year(t)):
        return ""
    if words.words_of(column.name)[-1:] in (("period",), ("periode",)):
        mark = ""
    return mark if mark is not None and column.mostly(_SMALL.fullmatch) else None


def joined(*pieces: Column | str, name: str = "") -> Column:
    """Without the decimals of 2020.0, the mark of HE01, and the end of 09:00-09:30."""
    extras = r"\.0$|^HE ?| ?[-–] ?\d\d?:\d\d$"
    texts = [
        pc.replace_substring_regex(piece.cells, extras, "") if isinstance(piece, Column) else piece
        for piece in pieces
    ]
    cells = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*texts, ""))
    parts = [part for piece in pieces if isinstance(piece, Column) for part in piece.names]
    return Column(name or ",".join(parts), cells, None, parts)


def from_calendar(columns: list[Column]) -> Column | None:
    """A year with a month and perhaps a day, or with a week, a quarter or a day of the year."""
    parts = {words.calendar_part(column.name): column for column in reversed(columns)}
    marks = {column: mark for column in columns if (mark := part_of_year(column)) is not None}
    year, month, day = parts.get("year"), parts.get("month"), parts.get("day")
    if not marks and len(columns) > 2 and holds_years(columns[0]) and _counts_to(columns[1], 12):
        # Whatever they are called, and if they have no names, these are a year and its months.
        year, month, marks = columns[0], columns[1], {columns[1]: ""}
        day = columns[2] if _counts_to(columns[2], 31) else day
    year = year or next((c for c in columns[:3] if c not in marks and holds_years(c)), None)
    if year and day and month and month in marks and day.mostly(_SMALL.fullmatch):
        return joined(year.filled_down(), "-", month, "-", day)
    if year and "day_of_year" in parts:
        both = joined(year.filled_down(), "-", parts["day_of_year"])
        days = pd.to_datetime(both.distinct.to_pylist(), format="%Y-%j", errors="coerce")
        return Column(both.name, pa.array(days, pa.date32()).take(both.codes), None, both.parts)
    if year is None or not (periods := [column for column in marks if column is not year]):
        return None
    period = max(periods, key=lambda column: len(column.distinct))
    return joined(year.filled_down(), "-", marks[period], period)


def _counts_to(column: Column, last: int) -> bool:
    found = map(_SMALL.fullmatch, column.distinct[: 2 * last].to_pylist())
    numbers = {int(number[1]) for number in found if number}
    is_small = column.mostly(_SMALL.fullmatch) and not words.names_entity(column.name)
    return is_small and numbers == set(range(1, last + 1))


def with_time_of_day(days: Column, columns: list[Column]) -> Column:
    """A column of clock times, or of hours and perhaps one of minutes, is added to the days."""
    if days.mostly(lambda text: split_time(text)[1].strip("0:.")):
        return days
    others = [column for column in columns if column.name not in days.names]
    parts = {words.calendar_part(column.name): column for column in others}
    hour, minute = parts.get("hour"), parts.get("minute")
    if clock := next(filter(_holds_clock_times, others), None):
        used, cells = [clock], clock.cells
        for digits in (_DOTTED_TIME, _COMPACT_TIME):
            cells = pc.replace_substring_regex(cells, digits, r"\1:\2:\3")
        time = Column("", pc.utf8_rtrim(cells, ":"))
    elif hour and hour.mostly(_HOUR.fullmatch) and len(hour.distinct) < 46:  # HH may be half hours.
        used = [hour, minute] if minute and minute.mostly(_SMALL.fullmatch) else [hour]
        minutes = Column("", pc.utf8_lpad(used[1].cells, 2, "0")) if used[1:] else "00"
        time = joined(hour, ":", minutes)
    else:
        return days
    bare = Column("", pc.replace_substring_regex(days.cells, r"[T ]00:00[:.0]*$", ""))
    # A row without a time must not pass for midnight.
    cells = pc.if_else(used[0].filled, joined(bare.filled_down(), " ", time).cells, "")
    return Column(days.name, cells, None, days.names + [column.name for column in used])


def _holds_clock_times(column: Column) -> bool:
    """Bare digits such as 0930 count only in a column that is called just that."""
    other = _DOTTED_TIME + (f"|{_COMPACT_TIME}" if words.words_of(column.name) == ("time",) else "")
    return column.mostly(
        lambda t: TIME_OF_DAY.fullmatch(t.lower().partition(" - ")[0]) or re.match(other, t)
    )


def _period_numbers(periods: Column) -> Integers:
    """Each cell's number, as in 7 and SP07, or -1."""
    counts = as_positions(pc.replace_substring_regex(periods.distinct, "^(HE|SP) ?", ""))
    return np.where(counts.is_read, counts.clock, -1)[periods.codes]


def _period_length(numbers: Integers) -> int | None:
    """The length of the periods, if they fill a day, or the day on which the clocks go back."""
    seen = np.unique(numbers[numbers >= 0])
    if len(seen) and seen[0] <= 1 and (np.diff(seen) == 1).all():
        for step in (HOUR, 30 * MINUTE, 15 * MINUTE, 10 * MINUTE, 5 * MINUTE):
            if len(seen) * step in (DAY, DAY + HOUR):
                return step
    return None


def counts_day_periods(column: Column) -> bool:
    """Under another name, 50 or 100 numbers are far more often ids than one long day's periods."""
    counts = np.bincount(column.codes)
    is_usual = np.count_nonzero(2 * counts > counts.max()) in (24, 48, 96)
    may_count = is_usual or words.names_day_period(column.name)
    return may_count and _period_length(_period_numbers(column)) is not None


def with_day_periods(
    days: Column, dates: Dates, periods: Column, context: Context
) -> tuple[Column, Dates, DayPeriods]:
    """The days and periods as one column. The first period starts at midnight."""
    numbers, first, zone = _period_numbers(periods), context.previous, context.options.timezone
    step, lowest = _period_length(numbers), int(0 not in numbers)
    if first and first.day_periods:  # A later file may hold a part of a day.
        step, lowest = first.day_periods.minutes * MINUTE, first.day_periods.first
    if step is None:
        raise unreadable(
            f"Expected column {periods.name!r} to number the periods of a whole day, such as 1 to "
            "24, 48 or 96. Give a column with the time of day in its place.",
            "time_column",
            "unreadable_date",
        )
    found = DayPeriods(minutes=step // MINUTE, first=lowest)
    column = joined(days, " ", periods, name=days.name)
    rows = np.unique(column.codes, return_index=True)[1]
    midnight, since = dates.clock[days.codes[rows]], (numbers[rows] - lowest) * step
    is_read = dates.is_read[days.codes[rows]] & (since >= 0) & (since < DAY + HOUR)
    # Periods count the time that has passed, so a day on which the clocks change has more or fewer.
    if zone:
        utc = to_utc(midnight, zone) + since
        clock = to_clock(utc, zone)
        return column, dates._replace(clock=clock, is_read=is_read, offsets=clock - utc), found
    ends = pd.Series(since[is_read] + step).groupby(midnight[is_read]).max()
    if len(odd := ends[(ends > DAY) | ((ends == DAY - HOUR) & (ends.index < ends.index.max()))]):
        raise unreadable(
            f"The periods of {Times(odd.index.to_numpy()).label(0)} in column {periods.name!r} "
            f"come to {odd.iloc[0] / HOUR:g} hours. Give `timezone`: the one whose clocks change "
            "on that day, or UTC.",
            "timezone",
            "ambiguous_date",
        )
    return column, dates._replace(clock=midnight + since, is_read=is_read, offsets=None), found
