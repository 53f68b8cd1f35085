"""Which columns describe a series, such as its store and category."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from app.forecasting.arrays import Integers
from app.forecasting.series.attributes import MAX_ATTRIBUTES
from app.ingest.ids import LONGEST_ID, is_code
from app.ingest.numbers import is_numeric
from app.ingest.table import Column, Table, names_of, unreadable
from app.ingest.task import Task
from app.ingest.words import names_time


def named_attributes(table: Table, task: Task) -> list[Column]:
    if named := task.options.attribute_columns:
        return table.find(named, "attribute_columns")
    return table.find(task.first.attribute_columns if task.first else [])


def find_attributes(
    table: Table, ids: list[Column], spare: Sequence[Column], groups: Integers, task: Task
) -> list[dict[str, str]]:
    def is_constant(column: Column) -> bool:
        is_label = is_code(column) or not is_numeric(column)
        if not is_label or names_time(column.name) or not column.sample:
            return False
        by_group = np.zeros(groups.max() + 1, column.codes.dtype)
        by_group[groups] = column.codes
        return bool((by_group[groups] == column.codes).all()) and fits(column)

    def fits(column: Column) -> bool:
        return bool(pc.max(pc.utf8_length(column.distinct)).as_py() <= LONGEST_ID)

    columns = named_attributes(table, task)
    if not (task.options.attribute_columns or task.first):
        columns = [*ids, *filter(is_constant, spare[:100])][:MAX_ATTRIBUTES]
    if len(columns) > MAX_ATTRIBUTES or not all(map(fits, columns)):
        message = f"A series can have {MAX_ATTRIBUTES} attributes of {LONGEST_ID} characters each."
        raise unreadable(f"{message} Name other columns.", "attribute_columns", "limit_exceeded")
    task.reading.attribute_columns = names_of(columns)
    found: list[dict[str, str]] = [{} for _ in range(groups.max() + 1)]
    filled_down = {column.name: column for column in ids}
    for column in (filled_down.get(column.name, column) for column in columns):
        last = np.full(len(found), -1)
        np.maximum.at(last, groups[column.filled], np.flatnonzero(column.filled))
        texts = column.distinct.to_pylist()
        for group in np.flatnonzero(last >= 0).tolist():
            found[group][column.name] = texts[column.codes[last[group]]]
    return found
