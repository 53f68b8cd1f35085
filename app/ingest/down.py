"""Tables whose time runs down the rows: a series in each column, or series below each other."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from app.forecasting.arrays import Flags, Floats
from app.forecasting.series import quoted
from app.ingest.axis import Axis, axis_of
from app.ingest.grid import Column, Table, shown, unreadable
from app.ingest.ids import has_fractions, is_written_once
from app.ingest.numbers import MISSING, UNREADABLE, is_numeric
from app.ingest.records import (
    Records,
    Task,
    dated_rows,
    has_numbers,
    is_code,
    is_summary,
    series_keys,
)
from app.ingest.time_columns import (
    TimeColumn,
    find_time,
    is_counter,
    named_time,
    read_time,
    refuse_fiscal_years,
)
from app.ingest.words import names_entity, repeats_the_date, words_of

MOST_CATEGORIES, MOST_REGRESSORS = 100, 500


def read_down(task: Task, table: Table) -> Records:
    options, journal = task.options, task.journal
    time = _time(task, table)
    if time and is_written_once(time.column):
        time = _filled_down(task, table, time)
    if time and len(time.names) > 1:
        refuse_fiscal_years(time, task.hints)
    is_kept = dated_rows(table, time, journal) if time else _rows_in_order(task, table)
    table, time_names = table.keep(is_kept), time.names if time else []
    regressors = table.find(options.regressor_columns, "regressor_columns")
    values = table.find(options.value_columns, "value_columns")
    if task.first and not options.regressor_columns:
        regressors = table.find(task.first.regressor_columns, "regressor_columns", required=False)
    free = [
        c for c in table.columns if c.name not in time_names and c not in (*values, *regressors)
    ]
    numeric = _quantities(table, free, needs_one=not values)
    if time:
        axis = axis_of(
            time.dates, time.codes if is_kept.all() else time.codes[is_kept], options, journal
        )
        id_names, groups, keys = series_keys(task, table, free, numeric, axis.index)
    else:
        blocks, at_once = _labels_of_blocks(free, numeric), np.zeros(len(table.rows), np.int64)
        id_names, groups, keys = series_keys(task, table, blocks, [], at_once)
        order = groups.argsort(kind="stable")
        steps = np.empty_like(groups)
        steps[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
        axis = Axis.of_steps(steps)
    values = values or _values(task, table, [c for c in numeric if c.name not in id_names])
    _check_roles(time_names, id_names, [c.name for c in values], [c.name for c in regressors])
    known = task.first.categories if task.first else {}
    texts = [c for c in regressors if c.name in known or not (is_numeric(c) or _is_blank(c))]
    plain = [column for column in regressors if column not in texts]
    numbers, decimal = task.numbers([*values, *plain], table.rows)
    records = Records(
        layout="long" if id_names else "columns",
        rows=table.rows,
        axis=axis,
        groups=groups,
        keys=keys,
        values={_usual_name(task, c): column for c, column in zip(values, numbers, strict=False)},
        time_columns=time_names,
        id_columns=id_names,
        date_format=time.dates.format if time else None,
        decimal=decimal,
        row_count=len(table.rows),
        regressor_columns=[column.name for column in regressors],
    )
    for column, cells in zip(plain, numbers[len(values) :], strict=True):
        records.regressors[_usual_name(task, column)] = np.where(cells == UNREADABLE, np.nan, cells)
    for column in texts:
        records.categories[column.name], dummies = _dummies(task, table, column)
        records.regressors |= dummies
    if len(records.regressors) > MOST_REGRESSORS:
        message = f"That makes more than {MOST_REGRESSORS} regressors. Name fewer columns."
        raise unreadable(message, "regressor_columns", "limit_exceeded")
    return records


def _time(task: Task, table: Table) -> TimeColumn | None:
    options, first = task.options, task.first
    name = options.time_column or (first and (first.time_column or "none"))
    if name:
        columns = table.find([name], "time_column")
        return named_time(columns, task.hints) if columns else None
    taken = table.find([*options.value_columns, *options.id_columns], "", required=False)
    others = [column for column in table.columns if column not in taken]
    if not others:
        return None
    return find_time(Table(others, table.rows), task.hints, is_all=not taken)


def _filled_down(task: Task, table: Table, time: TimeColumn) -> TimeColumn:
    """A pivot table gives each date once, beside the first of its rows."""
    column, own = time.column, np.arange(len(table.rows))
    is_open = has_numbers([c for c in table.columns if is_numeric(c)], ~column.filled)
    is_open &= ~is_summary(table.columns, is_open)
    if 3 * is_open.sum() < len(own) or is_open.sum() < 2:
        return time
    message = f"Empty cells in column {column.name!r} were given the date above them."
    task.journal.repair("filled_down", message, table.rows[is_open.argmax()], column.name)
    source = np.where(is_open, np.maximum.accumulate(own * column.filled), own)
    return read_time(time.names, column.take(source), task.hints) or time


def _rows_in_order(task: Task, table: Table) -> Flags:
    """Without time a row's place matters, so one without a number amid the others is a gap."""
    journal, everything = task.journal, np.ones(len(table.rows), bool)
    numeric = [column for column in table.columns if is_numeric(column)]
    is_total = is_summary(table.columns, everything)
    figures = np.flatnonzero(has_numbers(numeric, ~is_total))
    if not len(figures):
        return everything
    is_empty = ~np.any([column.filled for column in table.columns], axis=0)
    is_kept = np.zeros(len(table.rows), bool)
    is_kept[figures[0] : figures[-1] + 1] = True
    is_kept &= ~is_total
    if len(table.columns) > 1 or (is_empty & is_kept).sum() >= len(figures) - 1:
        is_kept &= ~is_empty
    for index in journal.listed(np.flatnonzero(is_kept & is_empty)):
        message = f"Row {table.rows[index]} is empty, so it is a gap."
        journal.repair("empty_row", message, table.rows[index])
    journal.skip(table, is_total, "It is a total or a comment.")
    journal.skip(table, ~is_kept & ~is_total, "It has no number.")
    return is_kept


def _labels_of_blocks(free: Sequence[Column], numeric: Sequence[Column]) -> list[Column]:
    """Without time, only a column named as an id can say where one series ends."""

    def is_in_blocks(column: Column) -> bool:
        return len(numeric) > 1 and bool((np.diff(column.labels[0]) >= 0).all())

    return [
        column
        for column in free
        if names_entity(column.name)
        and (column not in numeric or is_in_blocks(column))
        and 2 * len(column.labels[1]) <= len(column.cells)
    ]


def _quantities(table: Table, free: Sequence[Column], *, needs_one: bool) -> list[Column]:
    """The numeric columns, without those that hold codes, parts of the date or row numbers."""
    numeric = [column for column in free if is_numeric(column)]

    def is_side_column(column: Column) -> bool:
        has_header = table.header_row or column.name != "column 1"
        is_first = column is table.columns[0] and is_counter(column) and has_header
        if is_first or repeats_the_date(column.name):
            return not has_fractions(column)
        if names_entity(column.name) and len(column.labels[1]) == 1:
            return True
        return is_code(column) or "date" in words_of(column.name)[-1:]

    quantities = [column for column in numeric if not is_side_column(column)]
    return quantities or (numeric[-1:] if needs_one else [])


def _values(task: Task, table: Table, numeric: list[Column]) -> list[Column]:
    first = task.first
    if first:
        usual = table.find(first.value_columns, "value_columns", required=False)
        known = {column.name.casefold() for column in first.columns}
        new = [column for column in numeric if column.name.casefold() not in known]
        if first.layout == "columns" and (usual or len(first.value_columns) > 1):
            return usual + new
        if not usual and table.find(first.regressor_columns, "", required=False):
            return []
        return usual or table.find(first.value_columns, "value_columns")
    if not numeric:
        names = [column.name for column in table.columns[:30]]
        raise unreadable(
            f"Expected a column of numbers, but none of {quoted(names)} is one. Row "
            f"{table.rows[0]} reads {shown(table.line(0))}. Give `value_columns`, or `decimal`.",
            "value_columns",
            "no_values",
        )
    return numeric


def _usual_name(task: Task, column: Column) -> str:
    """A later file's column keeps the first file's spelling, which is in the ids."""
    if task.first is None or column.name in task.first.value_columns:
        return column.name
    names = (*task.first.value_columns, *task.first.regressor_columns)
    return next((name for name in names if name.casefold() == column.name.casefold()), column.name)


def _check_roles(*roles: list[str]) -> None:
    names = [name for role in roles for name in role]
    if len(set(names)) < len(names):
        name = next(name for name in names if names.count(name) > 1)
        raise unreadable(f"The column {name!r} has two roles. Name it in one option only.")


def _is_blank(column: Column) -> bool:
    return all(text.lower() in MISSING for text in pc.unique(column.cells)[:50].to_pylist() if text)


def _dummies(task: Task, table: Table, column: Column) -> tuple[list[str], dict[str, Floats]]:
    """A regressor of ones and zeros for each text but the commonest, which is the baseline."""
    codes, texts = column.labels
    texts = ["" if text.lower() in MISSING else text for text in texts]
    name = _usual_name(task, column)
    levels = task.first.categories.get(name) if task.first else None
    if levels is None:
        baseline = "" if "" in texts else texts[np.bincount(codes).argmax()]
        levels = [baseline, *sorted(set(texts) - {baseline})]
    if len(levels) > MOST_CATEGORIES or len(codes) * len(levels) > 100_000_000:
        raise unreadable(
            f"The regressor {name!r} has {len(levels):,} different texts in {len(codes):,} rows, "
            "too many to make a dummy of each. Group them, or leave the column out.",
            "regressor_columns",
            "limit_exceeded",
        )
    for text in sorted(set(texts) - {"", *levels}):
        message = f"{shown(text)} in column {name!r} is new, so it counts as {shown(levels[0])}."
        row = table.rows[(codes == texts.index(text)).argmax()]
        task.journal.repair("unknown_category", message, row, name)
    level_of = np.array([levels.index(text) if text in levels else 0 for text in texts])[codes]
    return levels, {
        f"{name}={level[:90]}": (level_of == number).astype(np.float64)
        for number, level in enumerate(levels[1:], 1)
    }
