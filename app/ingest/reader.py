"""The one reader, behind every file endpoint and the command line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.forecasting.merging import Observations
from app.forecasting.series import Series, quoted
from app.ingest.across import find_periods, read_across
from app.ingest.axis import Axis
from app.ingest.down import read_down
from app.ingest.formats import read_grid
from app.ingest.grid import Table, unreadable
from app.ingest.header import find_table
from app.ingest.ids import check_ids
from app.ingest.placing import to_observations, to_series
from app.ingest.points import Points, collect
from app.ingest.records import Records, Task
from app.schemas.reading import ColumnRole, Reading, ReadingOptions, Role
from app.settings import Limits


class _Contents(NamedTuple):
    table: Table
    records: Records
    axis: Axis
    points: list[Points]


def read_series(
    data: bytes, options: ReadingOptions, limits: Limits
) -> tuple[list[Series], Reading]:
    task = Task(read_grid(data, options, limits), options, None)
    contents = _read(task, limits)
    series = to_series(contents.axis, contents.points, options, limits, task.journal)
    _check_found(series, contents.records)
    frequencies = {line.frequency for line in {item.timeline for item in series} if line}
    return series, _report(task, contents, frequencies.pop() if len(frequencies) == 1 else None)


def read_observations(
    data: bytes, options: ReadingOptions, first: Reading | None, offset: int | None, limits: Limits
) -> tuple[list[Observations], Reading]:
    """A later file for a dataset, read as its `first` one was wherever `options` are silent."""
    if first:
        is_grouped = any(repair.code == "grouped_by_period" for repair in first.repairs)
        is_grouped = is_grouped or first.duplicates in ("sum", "mean")
        usual = {
            # A fixed offset was only the latest timestamp's, and changes with the seasons.
            "timezone": None if (first.timezone or "+")[0] in "+-" else first.timezone,
            "duplicates": first.duplicates,
            "gaps": first.gaps,
            "frequency": first.frequency if is_grouped else None,
        }
        options = options.model_copy(
            update={name: getattr(options, name) or value for name, value in usual.items()}
        )
    grid = read_grid(data, options, limits, first.encoding if first else None)
    task = Task(grid, options, first)
    contents = _read(task, limits)
    keeps_gaps = options.gaps == "zero"
    observations = to_observations(contents.axis, contents.points, offset, keeps_gaps=keeps_gaps)
    _check_found(observations, contents.records)
    return observations, _report(task, contents, first.frequency if first else options.frequency)


def _read(task: Task, limits: Limits) -> _Contents:
    grid, options, first = task.grid, task.options, task.first
    table = find_table(grid, task.journal)
    if not len(table.rows):
        raise unreadable("Expected rows of data below the header, but there are none.")
    if others := [] if options.sheet else [name for name in grid.sheets if name != grid.sheet]:
        message = f"The sheet {grid.sheet!r} was read, and not {quoted(others[:20])}; see `sheet`."
        task.journal.repair("other_sheets", message)
    periods = find_periods(task, table)
    records = read_across(task, table, periods) if periods else read_down(task, table)
    if first and not records.values:
        records.values = dict.fromkeys(first.value_columns, np.full(len(records.rows), np.nan))
    count = len(records.keys) * len(records.values)
    limits.enforce("max_series_per_dataset", count, "The number of series", "file")
    has_suffix = len(first.value_columns if first else records.values) > 1
    axis, points = collect(
        records, options.duplicates or "error", task.journal, has_suffix=has_suffix
    )
    contents = _Contents(table, records, axis, list(points))
    check_ids([item.id for item in contents.points])
    return contents


def _check_found(found: Sequence[object], records: Records) -> None:
    if not found:
        raise unreadable(
            f"Expected numbers in {quoted(list(records.values)[:10])}, but none can be read. "
            "Check `value_columns` and `decimal`.",
            "value_columns",
            "no_values",
        )


def _report(task: Task, contents: _Contents, frequency: str | None) -> Reading:
    grid, journal, (table, records, axis, _) = task.grid, task.journal, contents
    is_across = records.layout == "across"
    roles: dict[Role, Sequence[str]] = {
        "time": records.time_columns,
        "id": records.id_columns,
        "value": records.period_columns if is_across else list(records.values),
        "regressor": records.regressor_columns,
    }
    role_of = {name: role for role, names in roles.items() for name in names}
    return Reading(
        format=grid.format,
        encoding=grid.encoding,
        separator=grid.separator,
        sheet=grid.sheet,
        sheets=grid.sheets,
        header_row=table.header_row,
        row_count=records.row_count,
        layout=records.layout,
        columns=[
            ColumnRole(name=c.name, role=role_of.get(c.name, "ignored")) for c in table.columns
        ],
        time_column=",".join(records.time_columns) or None,
        value_columns=[] if is_across else list(records.values),
        id_columns=records.id_columns,
        regressor_columns=records.regressor_columns,
        categories=records.categories,
        frequency=frequency,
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
