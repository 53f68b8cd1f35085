"""The one reader, behind every file endpoint and the command line."""

import re
from typing import IO, TypeAlias

import pyarrow as pa

from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series
from app.ingest.across import find_periods, read_across
from app.ingest.down import read_down
from app.ingest.formats import columns_of_arrow, read_columns
from app.ingest.header import find_table
from app.ingest.ids import LONGEST_ID
from app.ingest.placing import to_observations, to_series
from app.ingest.points import Points, Records, collect
from app.ingest.table import Column, Table, names_of, unreadable
from app.ingest.task import Task
from app.ingest.words import TOTALS, names_entity
from app.schemas.reading import ColumnRole, Reading, ReadingOptions, Role
from app.settings import Limits

Source: TypeAlias = IO[bytes] | pa.Table


def read_series(
    source: Source, options: ReadingOptions, limits: Limits
) -> tuple[list[Series], Reading]:
    task = Task(options.model_copy(), limits)
    return to_series(_points(source, task), task), task.reading


def read_observations(
    source: Source,
    options: ReadingOptions,
    first: Reading | None,
    offset: int | None,
    limits: Limits,
) -> tuple[list[Observations], Reading]:
    """A later file for a dataset, read as its `first` one was wherever `options` are silent."""
    task = Task(_as_before(options, first) if first else options.model_copy(), limits, first)
    if not (first or options.attribute_columns):  # In a few rows, any text may be constant.
        task.options.attribute_columns = options.id_columns or ["none"]
    task.reading.frequency = first.frequency if first else options.frequency
    points = _points(source, task)
    if first and not options.id_columns:
        _check_subjects(first, task.reading)
    return to_observations(points, offset, task), task.reading


def _as_before(options: ReadingOptions, first: Reading) -> ReadingOptions:
    """Formats and value columns are not among these, since a later file may differ in them."""
    usual = {
        "time_column": first.time_column or "none",
        "id_columns": first.id_columns or ["none"],
        "frequency": first.frequency if first.is_grouped else None,
        # A fixed offset was only the latest timestamp's, and changes with the seasons.
        "timezone": None if (first.timezone or "+")[0] in "+-" else first.timezone,
        "duplicates": first.duplicates,
        "gaps": first.gaps,
        "bad_dates": first.bad_dates,
    }
    return options.model_copy(update={k: v for k, v in usual.items() if not getattr(options, k)})


def _points(source: Source, task: Task) -> Points:
    try:
        records = _records(find_table(_columns(source, task), task), task)
    finally:
        # Arrow keeps what it frees, which after a large file is more than the whole idle service.
        pa.default_memory_pool().release_unused()
    return collect(records, task)


def _columns(source: Source, task: Task) -> list[Column]:
    if not isinstance(source, pa.Table):
        return read_columns(source.read(), task)
    task.reading.format = "table"
    task.check_shape(*source.shape)
    return columns_of_arrow(source, task)


def _records(table: Table, task: Task) -> Records:
    pa.default_memory_pool().release_unused()  # What parsing left, before NumPy asks for more.
    periods, reading = find_periods(table, task), task.reading
    records = read_across(table, periods, task) if periods else read_down(table, task)
    roles: dict[Role, list[str]] = {
        "time": records.time_columns,
        "id": reading.id_columns,
        "value": names_of(periods.columns) if periods else reading.value_columns,
        "regressor": reading.regressor_columns,
    }
    role_of = {name: role for role, names in roles.items() for name in names}
    reading.columns = [
        ColumnRole(name=column.name, role=role_of[column.name])
        if column.name in role_of
        else ColumnRole(
            name=column.name,
            role="attribute" if column.name in reading.attribute_columns else "ignored",
            only_text=_subject(column),
        )
        for column in table.columns
    ]
    reading.time_column = ",".join(records.time_columns) or None
    reading.duplicates = task.options.duplicates or "error"
    reading.gaps = task.options.gaps or "unknown"
    reading.bad_dates = task.options.bad_dates or "error"
    reading.skipped_rows.sort(key=lambda skipped: skipped.row)
    return records


def _subject(column: Column) -> str | None:
    """The one store or product that the whole file is about, if this column names it."""
    texts = column.distinct.to_pylist() if names_entity(column.name) else []
    labels = [text for text in texts if text and not re.search(TOTALS, text)]
    return labels[0][:LONGEST_ID] if len(labels) == 1 else None


def _check_subjects(first: Reading, later: Reading) -> None:
    """Such a column is in no id, so another store's file would overwrite the first store."""
    subjects = {column.name: column.only_text for column in first.columns}
    for column in later.columns:
        before = subjects.get(column.name)
        if before and column.only_text and before != column.only_text:
            raise unreadable(
                f"The dataset's first file had only {before!r} in column {column.name!r}, so that "
                f"is in no id, but this one has {column.only_text!r}. Give `id_columns`: that "
                "column for series of their own, or `none` to add to the same.",
                "id_columns",
                "ambiguous_ids",
            )
