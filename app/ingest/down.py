"""Tables whose time runs down the rows: a series in each column, or series below each other."""

from collections import Counter

import numpy as np
import pandas as pd

from app.forecasting.arrays import Floats, Integers
from app.forecasting.series.series import quoted
from app.forecasting.series.times import DAY
from app.ingest import ids
from app.ingest.attributes import find_attributes, named_attributes
from app.ingest.axis import Axis, axis_of
from app.ingest.numbers import UNREADABLE, has_fractions, has_numbers, is_numeric, read_numbers
from app.ingest.points import Records
from app.ingest.rows import dated_rows, is_summary, undated_rows
from app.ingest.table import Column, Table, names_of, shown, unreadable
from app.ingest.task import Task
from app.ingest.time_columns import TimeColumn, read_time, refuse_fiscal_years, time_of
from app.ingest.words import MISSING, names_counter, names_entity, repeats_the_date, words_of

MOST_CATEGORIES, MOST_REGRESSORS = 100, 500


def read_down(table: Table, task: Task) -> Records:
    options, reading = task.options, task.reading
    time = time_of(table, task)
    if time and time.column.is_written_once:
        time = _filled_down(table, time, task)
    if time and len(time.column.names) > 1:
        refuse_fiscal_years(time, task)
    is_kept = dated_rows(table, time, task) if time else undated_rows(table, task)
    table, time_names = table.keep(is_kept), time.column.names if time else []
    values = table.find(options.value_columns, "value_columns")
    regressors = table.find(options.regressor_columns, "regressor_columns")
    regressors = regressors or table.find(task.first.regressor_columns if task.first else [])
    free = table.without([*time_names, *names_of(values), *names_of(regressors)])
    described = named_attributes(table, task)
    numeric = _quantities(
        table, [c for c in free if c not in described], task, needs_one=not values
    )
    labels = Table(free, table.rows).without(names_of(numeric))
    if time:
        codes = time.column.codes if is_kept.all() else time.column.codes[is_kept]
        axis = axis_of(time.dates, codes, task)
        id_columns = ids.find_ids(table, labels, numeric, axis.index, task)
        groups, keys = ids.group_rows(id_columns, table.rows)
    else:
        # Only a column that is named as an id says for sure where one series ends.
        named = [c for c in labels + _in_blocks(numeric) if names_entity(c.name)]
        named = [column for column in named if 2 * len(column.distinct) <= len(table.rows)]
        id_columns = ids.find_ids(table, named, [], np.zeros(len(table.rows), np.int64), task)
        groups, keys = ids.group_rows(id_columns, table.rows)
        axis = Axis.of_steps(pd.Series(groups).groupby(groups).cumcount().to_numpy())
    if not options.id_columns:
        if time and time.is_days and axis.finest_step == DAY:
            ids.refuse_day_periods(id_columns, time_names)
        if not id_columns and len(axis.moments.clock) == len(table.rows):
            ids.refuse_succession(_possible_ids(labels, numeric, axis), axis.index)
    reading.id_columns, reading.regressor_columns = names_of(id_columns), names_of(regressors)
    numeric = [column for column in numeric if column.name not in reading.id_columns]
    values = values or _values(table, numeric, task)
    roles = Counter([*time_names, *names_of([*id_columns, *values, *regressors])])
    if twice := [name for name, count in roles.items() if count > 1]:
        raise unreadable(f"The column {twice[0]!r} has two roles. Name it in one option only.")
    reading.layout, reading.row_count = "long" if id_columns else "columns", len(table.rows)
    by_value, by_regressor = _numbers(table.rows, values, regressors, task)
    reading.value_columns = list(by_value)
    attributes = find_attributes(table, id_columns, table.without(list(roles)), groups, task)
    return Records(table.rows, axis, groups, keys, by_value, by_regressor, time_names, attributes)


def _filled_down(table: Table, time: TimeColumn, task: Task) -> TimeColumn:
    """A pivot table gives each date once, beside the first of its rows."""
    column, own = time.column, np.arange(len(table.rows))
    is_open = has_numbers(list(filter(is_numeric, table.columns)), ~column.filled)
    is_open &= ~is_summary(table.columns, is_open)
    if 3 * is_open.sum() < len(own) or is_open.sum() < 2:
        return time
    message = f"Empty cells in column {column.name!r} were given the date above them."
    task.repair("filled_down", message, table.rows[is_open.argmax()], column.name)
    column = column.take(np.where(is_open, np.maximum.accumulate(own * column.filled), own))
    return read_time(column, task) or time


def _quantities(table: Table, free: list[Column], task: Task, *, needs_one: bool) -> list[Column]:
    """The numeric columns, without those that hold codes, parts of the date or row numbers."""

    def is_side_column(column: Column) -> bool:
        is_first = column is table.columns[0] and names_counter(column.name)
        is_row_number = is_first and (task.reading.header_row or column.name != "column 1")
        if is_row_number or repeats_the_date(column.name):
            return not has_fractions(column)
        if names_entity(column.name) and len(column.distinct) == 1:
            return True
        return ids.is_code(column) or "date" in words_of(column.name)[-1:]

    numeric = list(filter(is_numeric, free))
    return [c for c in numeric if not is_side_column(c)] or (numeric[-1:] if needs_one else [])


def _in_blocks(numeric: list[Column]) -> list[Column]:
    """The columns of whole numbers that may number the series. The last is left for the values."""
    return [c for c in numeric[:-1] if not has_fractions(c) and ids.is_in_blocks(c.codes)]


def _possible_ids(labels: list[Column], numeric: list[Column], axis: Axis) -> list[Column]:
    """Dates hold the rows of a series together. Without them, any label may part two series."""
    if axis.has_time:
        return [column for column in labels if names_entity(column.name)]
    return [c for c in labels if not repeats_the_date(c.name)] + _in_blocks(numeric[:2])


def _values(table: Table, numeric: list[Column], task: Task) -> list[Column]:
    if first := task.first:
        usual = table.find(first.value_columns)
        if first.layout == "columns" and (usual or len(first.value_columns) > 1):
            return usual + Table(numeric, table.rows).without([c.name for c in first.columns])
        is_future = not usual and table.find(first.regressor_columns)
        return [] if is_future else usual or table.find(first.value_columns, "value_columns")
    if not numeric:
        raise unreadable(
            f"Expected a column of numbers, but none of {quoted(names_of(table.columns[:30]))} is "
            f"one. Row {table.rows[0]} reads {shown(table.line(0))}. Give `value_columns`, or "
            "`decimal`.",
            "value_columns",
            "no_values",
        )
    return numeric


def _numbers(
    rows: Integers, values: list[Column], regressors: list[Column], task: Task
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The values and the regressors, by name."""
    known = task.first.categories if task.first else {}
    texts = [c for c in regressors if c.name in known or (c.sample and not is_numeric(c))]
    plain = [column for column in regressors if column not in texts]
    numbers = read_numbers(values + plain, rows, task)
    by_value = dict(zip(names_of(values), numbers, strict=False))
    if task.first and not values:  # The file holds only the regressors' future.
        by_value = dict.fromkeys(task.first.value_columns, np.full(len(rows), np.nan))
    by_regressor = {
        column.name: np.where(cells == UNREADABLE, np.nan, cells)
        for column, cells in zip(plain, numbers[len(values) :], strict=True)
    }
    for column in texts:
        by_regressor |= _dummies(column, known.get(column.name), rows, task)
    if len(by_regressor) > MOST_REGRESSORS:
        message = f"That makes more than {MOST_REGRESSORS} regressors. Name fewer columns."
        raise unreadable(message, "regressor_columns", "limit_exceeded")
    return by_value, by_regressor


def _dummies(
    column: Column, levels: list[str] | None, rows: Integers, task: Task
) -> dict[str, Floats]:
    """A regressor of ones and zeros for each level but the first, which is the baseline."""
    name, codes = column.name, column.codes
    texts = ["" if text.lower() in MISSING else text for text in column.distinct.to_pylist()]
    baseline = "" if "" in texts else texts[np.bincount(codes).argmax()]
    task.reading.categories[name] = levels = levels or [baseline, *sorted(set(texts) - {baseline})]
    if len(levels) > MOST_CATEGORIES or len(codes) * len(levels) > 100_000_000:
        raise unreadable(
            f"The regressor {name!r} has {len(levels):,} different texts in {len(codes):,} rows, "
            "too many to make a dummy of each. Group them, or leave the column out.",
            "regressor_columns",
            "limit_exceeded",
        )
    for text in sorted(set(texts) - {"", *levels}):
        message = f"{shown(text)} in column {name!r} is new, so it counts as {shown(levels[0])}."
        task.repair("unknown_category", message, rows[(codes == texts.index(text)).argmax()], name)
    return {
        f"{name}={level[:90]}": np.array([text == level for text in texts], float)[codes]
        for level in levels[1:]
    }
