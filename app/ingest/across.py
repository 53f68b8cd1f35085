"""Tables whose periods run across the header, alone or together with a column of years or days."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.forecasting.arrays import Integers
from app.ingest.axis import Axis, axis_of
from app.ingest.date_texts import TIME_OF_DAY, looks_like_date, period_of_year
from app.ingest.grid import Column, Table, shown, unreadable
from app.ingest.ids import group_rows, has_fractions
from app.ingest.numbers import is_numeric, looks_like_number
from app.ingest.records import Records, Task, has_numbers, is_code, is_summary, series_keys
from app.ingest.time_columns import (
    holds_dates,
    holds_years,
    joined,
    part_of_year,
    read_time,
    refuse_fiscal_years,
)
from app.ingest.words import calendar_part, names_time


class Periods(NamedTuple):
    columns: list[Column]
    has_time: bool = True
    side: Column | None = None  # The column that holds the rest of each date.
    template: str = ""  # How its text and the header's make a date.


def find_periods(task: Task, table: Table) -> Periods | None:
    options, first = task.options, task.first
    if options.value_columns or (first and first.layout != "across"):
        return None
    periods = _periods(table, least=1 if first else 2)
    named = table.find([options.time_column or "none"], "time_column")
    return periods if periods and named in ([], [periods.side]) else None


def _periods(table: Table, least: int) -> Periods | None:
    columns = table.columns
    dated = [column for column in columns if _names_a_date(column.name)]
    ends = [column for column in (*columns[:10], *columns[10:][-10:]) if column not in dated]
    days = next(filter(holds_dates, ends), None)
    if len(dated) >= least:
        if all(len(column.name) == 4 for column in dated):
            for column in ends:
                if (mark := part_of_year(column)) is not None:
                    return Periods(dated, side=column, template=f"{{head}}-{mark}{{side}}")
        # Beside a time column, numbers in the header are the names of series.
        time = next((c for c in ends if names_time(c.name) and is_numeric(c)), days)
        is_numbered = all(looks_like_number(column.name) for column in dated)
        if not is_numbered or not (time or max(len(column.name) for column in dated) == 5):
            return Periods(dated)
        serials = np.array([float(c.name) if c.name.isdecimal() else 0 for c in dated])
        is_even = len(dated) > 3 and np.abs(np.diff(serials)).max() < 32
        return Periods(dated) if is_even and not time else None
    if days:
        hours = [column for column in columns if TIME_OF_DAY.fullmatch(column.name.lower())]
        return Periods(hours, side=days, template="{side} {head}") if len(hours) > 11 else None
    year = next((c for c in ends if calendar_part(c.name) == "year"), None)
    year = year or next(filter(holds_years, columns[:1]), None)
    if parts := _parts_of_a_year(columns, is_numbered=year is not None):
        return Periods(parts, bool(year), year, "{side}-{head}")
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
        if len(parts) >= (3 if is_plain else whole):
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


def read_across(task: Task, table: Table, periods: Periods) -> Records:
    options, journal = task.options, task.journal
    if options.regressor_columns:
        raise unreadable(
            "The periods run across the header, so no column can be a regressor. Give each period "
            "a row, or leave `regressor_columns` out.",
            "regressor_columns",
        )
    is_kept = has_numbers(periods.columns, np.ones(len(table.rows), bool))
    journal.skip(table, ~is_kept, "It has no number.")
    if not is_kept.any():
        raise unreadable(
            "Expected numbers below the periods, but there are none.", code="no_values"
        )
    # Amid the rows, a total is a series like any other, unless it stands where a date should.
    is_last = np.arange(len(is_kept)) == np.flatnonzero(is_kept)[-1]
    if periods.side:
        is_total = is_summary([periods.side], is_kept)
    else:
        is_total = is_summary(table.columns, is_last & (is_kept.sum() > 2))
    journal.skip(table, is_total, "It is a total.")
    if not (is_kept := is_kept & ~is_total).any():
        raise unreadable("Expected rows of data, but there are only totals.", code="no_values")
    names = [column.name for column in periods.columns]
    side = periods.side and periods.side.filled_down().take(np.flatnonzero(is_kept))
    table = table.keep(is_kept)
    id_names, groups, keys = _keys(task, table, set(names), side)
    count, width = len(table.rows), len(names)
    rows, heads = np.repeat(np.arange(count), width), np.tile(np.arange(width), count)
    axis, date_format = Axis.of_steps(heads), None
    if periods.has_time:
        axis, date_format = _axis(task, table, periods, side, rows, heads)
    by_name = {column.name: column for column in table.columns}
    numbers, decimal = task.numbers([by_name[name] for name in names], table.rows)
    return Records(
        layout="across",
        rows=table.rows[rows],
        axis=axis,
        groups=groups[rows],
        keys=keys,
        values={"value": np.column_stack(numbers).ravel()},
        time_columns=[side.name] if side else [],
        period_columns=names,
        id_columns=id_names,
        date_format=date_format,
        decimal=decimal,
        row_count=count,
    )


def _keys(
    task: Task, table: Table, periods: set[str], side: Column | None
) -> tuple[list[str], Integers, list[str]]:
    first = next(i for i, column in enumerate(table.columns) if column.name in periods)
    free = [
        c for c in table.columns if c.name not in periods and not (side and c.name == side.name)
    ]
    # Numbers after the periods are totals and the like. Before them, whole ones may be codes.
    numeric = [c for c in free if is_numeric(c) and not is_code(c)]
    codes = [c for c in numeric if c in table.columns[:first] and not has_fractions(c)]
    labels = [column for column in free if column not in numeric and column.filled.any()]
    moments = side.encoded[0] if side else np.zeros(len(table.rows), np.int64)
    found = series_keys(task, table, labels + codes, [], moments)
    if found[0] or side or task.options.id_columns or task.first or not labels + codes:
        return found
    leftmost = (labels + codes)[:1]
    return [leftmost[0].name], *group_rows(leftmost, table.rows)


def _axis(
    task: Task, table: Table, periods: Periods, side: Column | None, rows: Integers, heads: Integers
) -> tuple[Axis, str]:
    labels = Column("header", pa.array([column.name for column in periods.columns]))
    if side:
        pieces = {"{head}": labels.take(heads), "{side}": side.take(rows)}
        parts = re.split(r"(\{\w+\})", periods.template)
        labels = joined(side.name, *(pieces.get(part, part) for part in parts))
    time = read_time([], labels, task.hints)
    if time is None or not time.is_dated.all():
        cell = int(time.is_dated.argmin()) if time else 0
        place = f"row {table.rows[rows[cell]]}" if side else "the header"
        wanted = f"the format {time.dates.format}" if time else "one format"
        raise unreadable(
            f"Expected periods in {wanted}, but {place} "
            f"gives {shown(labels.text(cell))}. Correct or remove it, or give `date_format`.",
            "date_format",
            "unreadable_date",
        )
    if side:
        refuse_fiscal_years(time, task.hints)
    codes = time.codes if side else time.codes[heads]
    return axis_of(time.dates, codes, task.options, task.journal), time.dates.format
