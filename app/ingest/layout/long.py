"""Tables whose time runs down the rows: a series in each column, or series below each other."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from app.forecasting.arrays import is_in_blocks
from app.forecasting.series.axis import Axis
from app.forecasting.series.series import quoted
from app.forecasting.series.times import DAY
from app.ingest.cells.numbers import has_fractions, has_numbers, is_numeric
from app.ingest.cells.table import Column, Table, names_of, shown, unreadable
from app.ingest.cells.words import names_counter, names_entity, repeats_the_date, words_of
from app.ingest.layout import ids, time_columns
from app.ingest.layout.layout import Context, Layout
from app.ingest.layout.rows import dated_rows, is_summary, undated_rows
from app.ingest.layout.time_columns import TimeColumn
from app.schemas.reading import Role


def detect_long(table: Table, context: Context) -> tuple[Layout, Table]:
    """The layout, and the table's rows of data."""
    options, time = context.options, time_columns.find_time(table, context)
    if time and time.column.is_written_once:
        time = _filled_down(table, time, context)
    if time and len(time.column.names) > 1:
        time_columns.refuse_fiscal_years(time, context)
    is_kept = dated_rows(table, time, context) if time else undated_rows(table, context)
    table, time_names = table.keep(is_kept), time.column.names if time else []
    values = table.find(options.value_columns, "value_columns")
    regressors = context.named(table, "regressor_columns")
    free = table.without([*time_names, *names_of(values), *names_of(regressors)])
    described = context.named(table, "attribute_columns")
    numeric = _quantities(table, [c for c in free if c not in described], needs_one=not values)
    labels = replace(table, columns=free).without(names_of(numeric))
    if time:
        codes = time.column.codes if is_kept.all() else time.column.codes[is_kept]
        axis = time_columns.axis_of(time.dates, codes, context)
        id_columns = ids.find_ids(table, labels, numeric, axis.index, context)
        groups = ids.group_rows(id_columns, table.rows)
    else:
        # Only a column that is named as an id says for sure where one series ends.
        named = [c for c in labels + _in_blocks(numeric) if names_entity(c.name)]
        named = [column for column in named if 2 * len(column.distinct) <= len(table.rows)]
        id_columns = ids.find_ids(table, named, [], np.zeros(len(table.rows), np.int64), context)
        groups = ids.group_rows(id_columns, table.rows)
        axis = Axis.of_steps(pd.Series(groups.of_row).groupby(groups.of_row).cumcount().to_numpy())
    if not options.id_columns:
        if time and time.is_days and axis.finest_step == DAY:
            ids.refuse_day_periods(id_columns, time_names)
        if not id_columns and len(axis.moments.clock) == len(table.rows):
            ids.refuse_succession(_possible_ids(labels, numeric, axis), axis.index)
    numeric = [column for column in numeric if column.name not in names_of(id_columns)]
    columns: dict[Role, list[str]] = {
        "time": time_names,
        "id": names_of(id_columns),
        "value": names_of(values) or _values(table, numeric, context),
        "regressor": names_of(regressors),
    }
    roles = Counter(name for names in columns.values() for name in names)
    if twice := [name for name, count in roles.items() if count > 1]:
        raise unreadable(f"The column {twice[0]!r} has two roles. Name it in one option only.")
    time_form = (time.dates.format, time.day_periods) if time else (None, None)
    return Layout(options, context.notes, is_kept, axis, groups, columns, *time_form), table


def _filled_down(table: Table, time: TimeColumn, context: Context) -> TimeColumn:
    """A pivot table gives each date once, beside the first of its rows."""
    column, own = time.column, np.arange(len(table.rows))
    is_open = has_numbers(list(filter(is_numeric, table.columns)), ~column.filled)
    is_open &= ~is_summary(table.columns, is_open)
    if 3 * is_open.sum() < len(own) or is_open.sum() < 2:
        return time
    message = f"Empty cells in column {column.name!r} were given the date above them."
    context.notes.repair("filled_down", message, table.rows[is_open.argmax()], column.name)
    column = column.take(np.where(is_open, np.maximum.accumulate(own * column.filled), own))
    return time_columns.read_time(column, context) or time


def _quantities(table: Table, free: list[Column], *, needs_one: bool) -> list[Column]:
    """The numeric columns, without those that hold codes, parts of the date or row numbers."""

    def is_side_column(column: Column) -> bool:
        is_first = column is table.columns[0] and names_counter(column.name)
        is_row_number = is_first and (table.origin.header_row or column.name != "column 1")
        if is_row_number or repeats_the_date(column.name):
            return not has_fractions(column)
        if names_entity(column.name) and len(column.distinct) == 1:
            return True
        return ids.is_code(column) or "date" in words_of(column.name)[-1:]

    numeric = list(filter(is_numeric, free))
    return [c for c in numeric if not is_side_column(c)] or (numeric[-1:] if needs_one else [])


def _in_blocks(numeric: list[Column]) -> list[Column]:
    """The columns of whole numbers that may number the series. The last is left for the values."""
    return [c for c in numeric[:-1] if not has_fractions(c) and is_in_blocks(c.codes)]


def _possible_ids(labels: list[Column], numeric: list[Column], axis: Axis) -> list[Column]:
    """Dates hold the rows of a series together. Without them, any label may part two series."""
    if axis.has_time:
        return [column for column in labels if names_entity(column.name)]
    return [c for c in labels if not repeats_the_date(c.name)] + _in_blocks(numeric[:2])


def _values(table: Table, numeric: list[Column], context: Context) -> list[str]:
    if previous := context.previous:
        usual = names_of(table.find(previous.value_columns))
        if previous.layout == "columns" and (usual or len(previous.value_columns) > 1):
            known = {column.name for column in previous.columns}
            usual += [column.name for column in numeric if column.name not in known]
            return usual or previous.value_columns
        if not usual and table.find(previous.regressor_columns):  # It holds their future alone.
            return previous.value_columns
        return usual or names_of(table.find(previous.value_columns, "value_columns"))
    if not numeric:
        raise unreadable(
            f"Expected a column of numbers, but none of {quoted(names_of(table.columns[:30]))} is "
            f"one. Row {table.rows[0]} reads {shown(table.line(0))}. Give `value_columns`, or "
            "`decimal`.",
            code="no_values",
        )
    return names_of(numeric)
