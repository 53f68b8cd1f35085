"""Which columns tell the time."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Integers
from app.forecasting.timeline import months_of
from app.forecasting.times import DAY, Times
from app.ingest.date_texts import (
    TIME_OF_DAY,
    date_parts,
    looks_like_date,
    period_of_year,
    split_time,
)
from app.ingest.dates import POSITION, Dates, Hints, read_dates, regularity
from app.ingest.grid import Column, Table, shown, unreadable
from app.ingest.numbers import MISSING, is_numeric, looks_like_number
from app.ingest.words import (
    calendar_part,
    folded,
    names_code,
    names_counter,
    names_entity,
    names_time,
    words_of,
)

_DOTTED_TIME = r"([012]?\d)\.([0-5]\d)\.(00)"
_COMPACT_TIME = r"^([012]\d)([0-5]\d)([0-5]\d)?$"


@dataclass
class TimeColumn:
    names: list[str]
    column: Column  # The texts of the named columns, joined.
    dates: Dates  # For the column's distinct texts.

    @property
    def codes(self) -> Integers:
        return self.column.encoded[0]

    @property
    def is_dated(self) -> Flags:
        is_read = self.dates.is_read
        return np.ones(len(self.codes), bool) if is_read.all() else is_read[self.codes]

    @property
    def count(self) -> int:
        return len(np.unique(self.dates.clock[self.dates.is_read]))

    @property
    def regularity(self) -> float:
        return regularity(self.dates.clock[self.dates.is_read])


def mostly(column: Column, test: Callable[[str], object]) -> bool:
    """Whether the cells pass the test, allowing for gaps and for footers in a short table."""
    texts = [text for text in column.sample(30) if text.lower() not in MISSING]
    passed = [bool(test(text)) for text in texts]
    return any(passed) and (2 * sum(passed) > len(texts) or (len(texts) < 8 and passed[0]))


def holds_dates(column: Column) -> bool:
    return mostly(column, lambda text: looks_like_date(text) and not looks_like_number(text))


def holds_years(column: Column) -> bool:
    return mostly(column, lambda t: looks_like_date(t) and 1600 <= int(_year_in(t) or 0) <= 2200)


def _year_in(text: str) -> str:
    digits = "".join(filter(str.isdecimal, text.removesuffix(".0")))
    return digits if len(digits) == 4 else ""


def part_of_year(column: Column) -> str | None:
    """The mark that makes each cell a month, quarter or week, if the column holds those."""
    part = calendar_part(column.name)
    is_named = part in ("month", "quarter", "week") or names_time(column.name)
    # Labels such as M1, W2 and S3 are as often ids, whereas month names and Q1 are not.
    if mostly(column, lambda t: period_of_year(t) and (is_named or t[1:].isalpha() or "Q" in t)):
        return ""
    is_period = words_of(column.name)[-1:] in (("period",), ("periode",))
    if (part in ("month", "quarter", "week") or is_period) and mostly(column, _is_small):
        return {"quarter": "Q", "week": "W"}.get(part or "", "")
    return None


def _is_small(text: str) -> bool:
    return len(digits := text.removesuffix(".0")) <= 2 and digits.isdecimal()


def _counts_to(column: Column, last: int) -> bool:
    if names_entity(column.name) or not mostly(column, _is_small):
        return False
    texts = column.encoded[1][: 2 * last].to_pylist()
    return {int(text) for text in texts if text.isdecimal() and len(text) < 3} == set(
        range(1, last + 1)
    )


def joined(name: str, *pieces: Column | str) -> Column:
    texts = [
        pc.replace_substring_regex(piece.cells, r"\.0$| ?[-–] ?\d\d?:\d\d$", "")
        if isinstance(piece, Column)
        else piece
        for piece in pieces
    ]
    return Column(name, pc.binary_join_element_wise(*texts, ""))


def read_time(names: list[str], column: Column, hints: Hints) -> TimeColumn | None:
    dates = read_dates(column.encoded[1], column.name, hints)
    if dates is None or not dates.is_read.any():
        return None
    time = TimeColumn(names, column, dates)
    dated, filled = np.count_nonzero(time.is_dated), np.count_nonzero(column.filled)
    return time if 2 * (dated + 2) > filled else None


def refuse_fiscal_years(time: TimeColumn, hints: Hints) -> None:
    """In a year that runs from April to March, January belongs to the next calendar year."""
    if hints.given or time.dates.order not in ("ym", "yq"):
        return
    clock = time.dates.clock[time.dates.is_read]
    steps, step = np.diff(months_of(clock // DAY)), 1 if time.dates.order == "ym" else 3
    is_back = steps == step - 12
    if len(steps) > 2 and is_back.any() and np.isin(steps, (step, step - 12, step + 12)).all():
        before, after = (Times(clock).label(int(is_back.argmax()) + n)[:7] for n in (0, 1))
        raise unreadable(
            f"{after} follows {before}, so the years seem not to start in January. Give calendar "
            f"years, or `date_format`: {time.dates.format} if they are that already.",
            "date_format",
            "ambiguous_date",
        )


def named_time(columns: Sequence[Column], hints: Hints) -> TimeColumn:
    """The time that the caller's columns hold."""
    used, column = list(columns), columns[0]
    if len(columns) > 1:
        used, column = _from_parts(columns) or ([column], column)
        used, column = _with_time_of_day(used, column, columns, is_asked=True)
        if len(used) < len(columns):
            column = joined(column.name, *(piece for c in columns for piece in (c, " ")))
            column = Column.of_texts(column.name, column.cells)
    names = [column.name for column in columns]
    time = read_time(names, column, hints)
    if time and (hints.given or time.is_dated.mean() > 0.5):
        return time
    if time := _positions(column) or time:
        return time
    raise _not_dates(column, hints)


def _not_dates(column: Column, hints: Hints) -> InvalidInput:
    wanted = f"dates in the format {hints.given}" if hints.given else "dates with a year"
    return unreadable(
        f"Expected {wanted} in column {column.name!r}, but it holds "
        f"{', '.join(map(shown, column.sample(3))) or 'nothing'}. Give `date_format` or "
        "`time_column`, or `time_column=none` to take the rows in their order, without time.",
        "date_format",
        "unreadable_date",
    )


def find_time(table: Table, hints: Hints, *, is_all: bool) -> TimeColumn | None:
    """Columns named for time come first, then other dates, and last numbers that look like time.

    If the table `is_all` of the file, it must keep a numeric column for the values.
    """
    columns = table.columns
    # Among thousands of columns, time is at one of the ends.
    columns = columns if len(columns) < 60 else columns[:30] + columns[-30:]
    written = [column for column in columns if holds_dates(column)]
    named = [column for column in columns if names_time(column.name)]
    numeric = [column for column in columns if is_numeric(column)]
    spare = numeric if len(numeric) > is_all else []
    tiers = [
        [([column], column) for column in named if column in written],
        [parts] if (parts := _from_parts(columns)) else [],
        [([c], c) for c in named if c not in written and (spare or c not in numeric)],
        [([column], column) for column in written if column not in named],
    ]
    constant = None
    for tier in (tiers[0] + tiers[1], *tiers[2:]):
        if best := _finest([_with_time_of_day(*candidate, columns) for candidate in tier], hints):
            if best.count > 1:
                return best
            constant = constant or best
    if constant:
        return constant
    if hints.given:
        return named_time([(named or written or columns)[0]], hints)
    for column in (*named, *written, *columns[:1]):
        _refuse_unread_time(column, hints, is_suspect=column in named or column in written)
    time = next(_from_numbers(columns, spare, named, hints), None)
    if time is None and (unread := [c for c in named if c in spare and not _cycles(c)]):
        raise _not_dates(unread[0], hints)
    return time


def _finest(candidates: list[tuple[list[Column], Column]], hints: Hints) -> TimeColumn | None:
    times = []
    for number, (used, column) in enumerate(candidates):
        try:
            time = read_time([part.name for part in used], column, hints)
        except InvalidInput:
            if number == 0:
                raise
            continue
        # Some of a column of counts may pass for years or serials, but not nearly all of it.
        if time and not (is_numeric(column) and _share_of_numbers_read(time) < 0.9):
            times.append(time)
    if len(times) < 2:
        return times[0] if times else None
    times = [time for time in times if time.count > 1 and time.regularity > 0.5] or times
    most = max(time.count for time in times)
    return next(time for time in times if 2 * time.count > most)


def _share_of_numbers_read(time: TimeColumn) -> float:
    is_number = pc.match_substring_regex(time.column.encoded[1], r"^-?\d").true_count
    return float(time.dates.is_read.sum() / max(is_number, 1))


def _from_parts(columns: Sequence[Column]) -> tuple[list[Column], Column] | None:
    """A year with a month and perhaps a day, or with a week or a quarter."""
    parts = {calendar_part(column.name): column for column in reversed(columns)}
    marks = {column: mark for column in columns if (mark := part_of_year(column)) is not None}
    year = parts.get("year")
    if not marks and len(columns) > 2 and holds_years(columns[0]) and _counts_to(columns[1], 12):
        # Whatever they are called, and if they have no names, these are a year and its months.
        year, parts["month"], marks = columns[0], columns[1], {columns[1]: ""}
        if _counts_to(columns[2], 31):
            parts["day"] = columns[2]
    if year is None and marks:
        year = next((c for c in columns[:3] if c not in marks and holds_years(c)), None)
    if year is None or not (periods := [column for column in marks if column is not year]):
        return None
    day, month = parts.get("day"), parts.get("month")
    pieces: tuple[Column | str, ...]
    if day and month and month in marks and mostly(day, _is_small):
        used, pieces = [year, month, day], (month, "-", day)
    else:
        period = max(periods, key=lambda column: len(column.encoded[1]))
        used, pieces = [year, period], (marks[period], period)
    name = ",".join(column.name for column in used)
    return used, joined(name, year.filled_down(), "-", *pieces)


def _with_time_of_day(
    used: list[Column], days: Column, columns: Sequence[Column], *, is_asked: bool = False
) -> tuple[list[Column], Column]:
    others = [column for column in columns if column not in used]
    if not others or mostly(days, lambda text: split_time(text)[1].strip("0:.")):
        return used, days
    clock = next(filter(_holds_clock_times, others), None)
    parts = {part: c for c in others if (part := calendar_part(c.name)) and mostly(c, _is_small)}
    hour, minute = parts.get("hour"), parts.get("minute")
    if hour and not mostly(hour, lambda text: _is_small(text) and float(text) <= 24):
        hour = None  # A heart rate, say.
    if not (clock or hour) or not (is_asked or len(days.encoded[1]) < len(days.cells)):
        return used, days
    bare = Column(days.name, pc.replace_substring_regex(days.cells, r"[T ]00:00[:.0]*$", ""))
    if clock:
        colons = pc.replace_substring_regex(clock.cells, f"^{_DOTTED_TIME}$", r"\1:\2:\3")
        colons = pc.replace_substring_regex(colons, _COMPACT_TIME, r"\1:\2:\3")
        colons = pc.utf8_rtrim(colons, ":")
        both = joined(days.name, bare.filled_down(), " ", Column("", colons))
        # A row without a time must not pass for midnight.
        return [*used, clock], Column(days.name, pc.if_else(clock.filled, both.cells, ""))
    assert hour
    minutes = Column("", pc.utf8_lpad(minute.cells, 2, "0")) if minute else "00"
    column = joined(days.name, bare.filled_down(), " ", hour, ":", minutes)
    return [*used, hour, *([minute] if minute else [])], column


def _holds_clock_times(column: Column) -> bool:
    """Bare digits such as 0930 count only in a column that is called just that."""
    other = _DOTTED_TIME + (f"|{_COMPACT_TIME}" if words_of(column.name) == ("time",) else "")
    return mostly(
        column,
        lambda t: TIME_OF_DAY.fullmatch(t.lower().partition(" - ")[0]) or re.fullmatch(other, t),
    )


def _refuse_unread_time(column: Column, hints: Hints, *, is_suspect: bool) -> None:
    """Dates that were passed over would leave the rows in an order that nobody has checked."""
    if is_numeric(column) or _cycles(column):
        return
    has_digits = mostly(column, lambda text: 2 * sum(map(str.isdigit, text)) >= len(text) > 3)
    if is_suspect or (has_digits and not names_entity(column.name)):
        raise _not_dates(column, hints)


def _cycles(column: Column) -> bool:
    """Whether it runs through the months or quarters in order, without years."""
    parts = [date_parts(folded(text)) for text in column.cells[:50].to_pylist()]
    numbers = [part.numbers[0] for part in parts if part and len(part.numbers) == 1]
    steps = [b in (a + 1, 1) for a, b in pairwise(numbers)]
    return 2 * len(numbers) > len(parts) and all(steps)


def _from_numbers(
    columns: Sequence[Column], numeric: list[Column], named: list[Column], hints: Hints
) -> Iterator[TimeColumn]:
    for column in numeric[:1] + numeric[-1:]:
        with suppress(InvalidInput):
            time = None if names_code(column.name) else read_time([column.name], column, hints)
            if time and _share_of_numbers_read(time) > 0.8 and _is_regular(time):
                yield time
    for column in numeric:
        is_first = column is columns[0] and is_counter(column)
        # Months 1 to 12, again and again, leave the rows in their order.
        repeats = len(columns) == len(numeric) and calendar_part(column.name) and _cycles(column)
        if (column in named or is_first) and not repeats and (time := _positions(column)):
            yield time


def _is_regular(time: TimeColumn) -> bool:
    # Serials from before 1955 are far more often running numbers, such as 10001 and 10002.
    is_early = (
        time.dates.format == "serial" and time.dates.clock[time.dates.is_read].min() < -5479 * DAY
    )
    return time.count > 2 and time.regularity > 0.7 and not is_early


def is_counter(column: Column) -> bool:
    return names_counter(column.name) or column.name == "column 1"


def _positions(column: Column) -> TimeColumn | None:
    """Whole numbers that count the steps."""
    time = read_time([column.name], column, Hints(POSITION))
    if time is None or _share_of_numbers_read(time) < 1:
        return None
    counts = np.unique(time.dates.clock[time.dates.is_read])
    steps = np.diff(counts)
    is_even = len(set(steps.tolist())) <= 1 or ((steps == 1).mean() > 0.8 and steps.mean() < 2)
    return time if is_even and (len(counts) > 2 or names_time(column.name)) else None
