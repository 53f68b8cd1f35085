"""Tables whose periods run across the header, alone or together with a column of years or days."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.forecasting.arrays import Integers
from app.forecasting.series.axis import Axis
from app.ingest.cells.date_texts import TIME_OF_DAY, looks_like_date, period_of_year
from app.ingest.cells.numbers import has_fractions, has_numbers, is_numeric, looks_like_number
from app.ingest.cells.table import Column, Table, names_of, unreadable
from app.ingest.cells.words import calendar_part, names_time
from app.ingest.layout import ids
from app.ingest.layout.layout import Context, Layout
from app.ingest.layout.rows import is_summary
from app.ingest.layout.time_columns import axis_of, misdated, read_time, refuse_fiscal_years
from app.ingest.layout.time_parts import holds_dates, holds_years, joined, part_of_year
from app.schemas.reading import Role


class Periods(NamedTuple):
    columns: list[Column]
    has_time: bool = True
    side: Column | None = None  # The column that holds the rest of each date.
    pieces: tuple[str, ...] = ("head",)  # How its text and the header's make a date.


def find_periods(table: Table, context: Context) -> Periods | None:
    options, first = context.options, context.previous
    if options.value_columns or (first and first.layout != "across"):
        return None
    periods = _periods(table.columns, least=1 if first else 2)
    named = table.find([options.time_column or "none"], "time_column")
    return periods if periods and named in ([], [periods.side]) else None


def _periods(columns: list[Column], least: int) -> Periods | None:
    dated = [column for column in columns if _names_a_date(column.name)]
    ends = [column for column in (*columns[:10], *columns[10:][-10:]) if column not in dated]
    days = next(filter(holds_dates, ends), None)
    if len(dated) >= least:
        width = max(map(len, names := names_of(dated)))
        for column in ends if width == 4 else []:
            if (mark := part_of_year(column)) is not None:
                return Periods(dated, True, column, ("head", f"-{mark}", "side"))
        if not all(map(looks_like_number, names)):
            return Periods(dated)
        # Beside a time column, numbers in the header are the names of series.
        if days or any(names_time(column.name) and is_numeric(column) for column in ends):
            return None
        serials = [int(name) for name in names if name.isdecimal()]
        is_even = len(serials) > 3 and np.abs(np.diff(serials)).max() < 32
        return Periods(dated) if is_even or width != 5 else None
    if days:
        hours = [column for column in columns if TIME_OF_DAY.fullmatch(column.name.lower())]
        return Periods(hours, True, days, ("side", " ", "head")) if len(hours) > 11 else None
    year = next((c for c in ends if calendar_part(c.name) == "year"), None)
    year = year or next(filter(holds_years, columns[:1]), None)
    if parts := _parts_of_a_year(columns, is_numbered=year is not None):
        return Periods(parts, bool(year), year, ("side", "-", "head"))
    is_timed = any(names_time(column.name) for column in ends)
    return None if is_timed or is_numeric(columns[0]) else _numbered(columns)


def _names_a_date(name: str) -> bool:
    if name.isdecimal() and len(name) in (4, 5):
        return 1800 <= int(name) <= 2200 or 20_000 <= int(name) <= 60_000
    return looks_like_date(name) and bool(re.search(r"\d\d", name))


def _parts_of_a_year(columns: list[Column], *, is_numbered: bool) -> list[Column]:
    kinds = {column: period_of_year(column.name) for column in columns[:80]}
    for kind, whole in (("m", 12), ("q", 4), ("w", 52)):
        parts = [column for column in kinds if kinds[column] == kind]
        # M1 and T2 are also names of series, so they count only as a whole year.
        is_plain = all(column.name.isalpha() for column in parts)
        if len(parts) >= 3 if is_plain else len(parts) in (whole, whole + 1):
            return parts
    numbers = [column for column in columns if column.name.isdecimal()]
    is_a_year = is_numbered and [int(column.name) for column in numbers] == list(range(1, 13))
    return numbers if is_a_year else []


def _numbered(columns: list[Column]) -> Periods | None:
    """Steps such as d_1, d_2 and so on, after a column of ids."""
    stem = columns[-1].name.rstrip("0123456789")
    steps = [c for c in columns[1:] if c.name.removeprefix(stem).isdecimal() and len(c.name) < 30]
    numbers = [int(column.name.removeprefix(stem)) for column in steps]
    is_counted = len(steps) >= 8 and set(np.diff(numbers)) == {1} and stem != "column "
    return Periods(steps, has_time=False) if is_counted else None


def detect_wide(table: Table, periods: Periods, context: Context) -> tuple[Layout, Table]:
    """The layout, and the table's rows of data."""
    if context.options.regressor_columns:
        problem = "The periods run across the header, so no column can be a regressor."
        raise unreadable(f"{problem} Leave `regressor_columns` out.", "regressor_columns")
    is_kept = has_numbers(periods.columns, np.ones(len(table.rows), bool))
    table.note_skipped(~is_kept, "It has no number.", context.notes)
    # Amid the rows, a total is a series like any other, unless it stands where a date should.
    is_last = is_kept & (is_kept.cumsum() == max(is_kept.sum(), 3))
    side = periods.side
    is_total = is_summary([side], is_kept) if side else is_summary(table.columns, is_last)
    table.note_skipped(is_total, "It is a total.", context.notes)
    if not (is_kept := is_kept & ~is_total).any():
        message = "Expected rows of numbers below the periods, but there are none, or only totals."
        raise unreadable(message, code="no_values")
    names, table = names_of(periods.columns), table.keep(is_kept)
    side = side and side.filled_down().take(np.flatnonzero(is_kept))
    id_columns = _ids(table, names, side, context)
    groups = ids.group_rows(id_columns, table.rows)
    axis, date_format = _axis(periods, side, table.rows, context)
    columns: dict[Role, list[str]] = {"time": [side.name] if side else [], "value": names}
    columns |= {"id": names_of(id_columns), "regressor": []}
    options, _, notes = context
    return Layout(options, notes, is_kept, axis, groups, columns, date_format, is_wide=True), table


def _ids(table: Table, periods: list[str], side: Column | None, context: Context) -> list[Column]:
    free = table.without([*periods, side.name] if side else periods)
    before = table.columns[: names_of(table.columns).index(periods[0])]
    labels = [c for c in free if c.filled.any() and (ids.is_code(c) or not is_numeric(c))]
    # Numbers after the periods are totals and the like. Before them, whole ones may be codes.
    labels += [c for c in free if c in before and c not in labels and not has_fractions(c)]
    moments = side.codes if side else np.zeros(len(table.rows), np.int64)
    found = ids.find_ids(table, labels, [], moments, context)
    return found if found or side or context.options.id_columns else labels[:1]


def _axis(
    periods: Periods, side: Column | None, rows: Integers, context: Context
) -> tuple[Axis, str | None]:
    """The moment of each cell, row by row, and the format of the dates."""
    labels, width = Column("header", pa.array(names_of(periods.columns))), len(periods.columns)
    heads: Integers = np.tile(np.arange(width, dtype="i4"), len(rows))
    if not periods.has_time:
        return Axis.of_steps(heads), None
    if side:
        parts = {"head": labels.take(heads), "side": side.take(np.arange(len(heads)) // width)}
        labels = joined(*(parts.get(piece, piece) for piece in periods.pieces), name=side.name)
    time = read_time(labels, context)
    if time is None or not time.is_dated.all():
        cell = int(time.is_dated.argmin()) if time else 0
        place = f"row {rows[cell // width]}" if side else "the header"
        raise misdated(place, labels.text(cell), time, "`date_format`")
    if side:
        refuse_fiscal_years(time, context)
    codes = labels.codes if side else labels.codes[heads]
    return axis_of(time.dates, codes, context), time.dates.format
