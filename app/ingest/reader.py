"""The one reader, behind every file endpoint and the command line."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.forecasting.merging import Observations
from app.forecasting.series import Series, quoted
from app.ingest.across import find_periods, read_across
from app.ingest.down import read_down
from app.ingest.formats import read_grid
from app.ingest.grid import Column, Table, returning_memory, unreadable
from app.ingest.header import find_table
from app.ingest.ids import LONGEST_ID, check_ids
from app.ingest.placing import to_observations, to_series
from app.ingest.points import Points, collect
from app.ingest.records import Records, Task
from app.ingest.words import TOTALS, names_entity
from app.schemas.reading import ColumnRole, Reading, ReadingOptions, Role
from app.settings import Limits


class _Contents(NamedTuple):
    header_row: int | None
    columns: list[ColumnRole]
    records: Records
    points: Points


def read_series(
    data: bytes, options: ReadingOptions, limits: Limits
) -> tuple[list[Series], Reading]:
    grid = read_grid(data, options, limits)
    del data  # The caller keeps no reference, so this frees it.
    options = options.model_copy(update={"timezone": options.timezone or grid.zone})
    task = Task(grid, options, None)
    contents = _read(task, limits)
    series = to_series(contents.points, options, limits, task.journal)
    _check_found(series, contents.records)
    timelines = {id(item.timeline): item.timeline for item in series}
    frequencies = {timeline.frequency for timeline in timelines.values() if timeline}
    return series, _report(task, contents, frequencies.pop() if len(frequencies) == 1 else None)


def read_observations(
    data: bytes, options: ReadingOptions, first: Reading | None, offset: int | None, limits: Limits
) -> tuple[list[Observations], Reading]:
    """A later file for a dataset, read as its `first` one was wherever `options` are silent."""
    if first:
        usual = {
            # A fixed offset was only the latest timestamp's, and changes with the seasons.
            "timezone": None if (first.timezone or "+")[0] in "+-" else first.timezone,
            "duplicates": first.duplicates,
            "gaps": first.gaps,
            "frequency": first.frequency if first.is_grouped else None,
        }
        options = options.model_copy(
            update={name: getattr(options, name) or value for name, value in usual.items()}
        )
    grid = read_grid(data, options, limits, first.encoding if first else None)
    task = Task(grid, options, first)
    contents = _read(task, limits)
    keeps_gaps = options.gaps == "zero"
    observations = to_observations(contents.points, offset, limits, keeps_gaps=keeps_gaps)
    _check_found(observations, contents.records)
    return observations, _report(task, contents, first.frequency if first else options.frequency)


def _read(task: Task, limits: Limits) -> _Contents:
    grid, options, first = task.grid, task.options, task.first
    table = find_table(grid, task.journal, first.id_columns if first else [])
    if not len(table.rows):
        raise unreadable("Expected rows of data below the header, but there are none.")
    if others := [] if options.sheet else [name for name in grid.sheets if name != grid.sheet]:
        message = f"The sheet {grid.sheet!r} was read, and not {quoted(others[:20])}; see `sheet`."
        task.journal.repair("other_sheets", message)
    if grid.is_encoding_assumed:
        message = f"The text was read as {grid.encoding}. If names look wrong, give `encoding`."
        task.journal.repair("encoding_assumed", message)
    periods = find_periods(task, table)
    with returning_memory(len(table.rows)):
        records = read_across(task, table, periods) if periods else read_down(task, table)
        for column in first.columns if first and not options.id_columns else []:
            _check_subject(column, table)
        header_row, columns = table.header_row, _roles(table, records)
        del table, periods, grid.columns[:]  # The texts make room for sorting the numbers.
    if first and not records.values:
        records.values = dict.fromkeys(first.value_columns, np.full(len(records.rows), np.nan))
    count = len(records.keys) * len(records.values)
    limits.enforce("max_series_per_dataset", count, "The number of series", "file")
    has_suffix = len(first.value_columns if first else records.values) > 1
    points = collect(records, options.duplicates or "error", task.journal, has_suffix=has_suffix)
    check_ids([series_id for ids in points.ids.values() for series_id in ids])
    return _Contents(header_row, columns, records, points)


def _subject(column: Column) -> str | None:
    """The one store or product that the whole file is about, if this column names it."""
    if not names_entity(column.name):
        return None
    labels = [text for text in column.labels[1] if text and not re.search(TOTALS, text)]
    return labels[0][:LONGEST_ID] if len(labels) == 1 else None


def _check_subject(before: ColumnRole, table: Table) -> None:
    """Such a column is in no id, so another store's file would overwrite the first store."""
    for column in table.find([before.name], "", required=False) if before.only_text else []:
        if (subject := _subject(column)) and subject != before.only_text:
            raise unreadable(
                f"The dataset's first file had only {before.only_text!r} in column "
                f"{column.name!r}, so that is in no id, but this one has {subject!r}. Give "
                "`id_columns`: that column for series of their own, or `none` to add to the same.",
                "id_columns",
                "ambiguous_ids",
            )


def _check_found(found: Sequence[object], records: Records) -> None:
    if not found:
        raise unreadable(
            f"Expected numbers in {quoted(list(records.values)[:10])}, but none can be read. "
            "Check `value_columns` and `decimal`.",
            "value_columns",
            "no_values",
        )


def _roles(table: Table, records: Records) -> list[ColumnRole]:
    is_across = records.layout == "across"
    roles: dict[Role, Sequence[str]] = {
        "time": records.time_columns,
        "id": records.id_columns,
        "value": records.period_columns if is_across else list(records.values),
        "regressor": records.regressor_columns,
    }
    role_of = {name: role for role, names in roles.items() for name in names}
    return [
        ColumnRole(name=column.name, role=role_of[column.name])
        if column.name in role_of
        else ColumnRole(name=column.name, role="ignored", only_text=_subject(column))
        for column in table.columns
    ]


def _report(task: Task, contents: _Contents, frequency: str | None) -> Reading:
    grid, journal, (header_row, columns, records, points) = task.grid, task.journal, contents
    axis = points.axis
    return Reading(
        format=grid.format,
        encoding=grid.encoding,
        separator=grid.separator,
        sheet=grid.sheet,
        sheets=grid.sheets,
        header_row=header_row,
        row_count=records.row_count,
        layout=records.layout,
        columns=columns,
        time_column=",".join(records.time_columns) or None,
        value_columns=[] if records.layout == "across" else list(records.values),
        id_columns=records.id_columns,
        regressor_columns=records.regressor_columns,
        categories=records.categories,
        frequency=frequency,
        is_grouped=records.axis.is_grouped,
        timezone=axis.moments.zone,
        first_timestamp=axis.label(0) if axis.has_time else None,
        last_timestamp=axis.label(-1) if axis.has_time else None,
        date_format=records.date_format,
        decimal=records.decimal,
        duplicates=task.options.duplicates or "error",
        gaps=task.options.gaps or "unknown",
        repairs=journal.repairs,
        repair_count=journal.repair_count,
        skipped_rows=sorted(journal.skipped_rows, key=lambda skipped: skipped.row),
        skipped_row_count=journal.skipped_row_count,
    )
