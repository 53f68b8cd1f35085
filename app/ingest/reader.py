"""The one reader: a file becomes a table, `detect` finds its layout, and `apply` makes series."""

import pyarrow as pa

from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series
from app.ingest.assembly.series import apply, apply_to_later
from app.ingest.cells.table import Table, as_label, names_of
from app.ingest.formats.files import Source, read_table
from app.ingest.layout.detect import detect
from app.ingest.layout.layout import Layout
from app.ingest.notes import Notes
from app.schemas.reading import MAX_LISTED, Preview, PreviewRow, Reading, ReadingOptions
from app.settings import Limits

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 20, 200


def read_series(
    source: Source, options: ReadingOptions, limits: Limits, previous: Reading | None = None
) -> tuple[list[Series], Reading]:
    """`previous` is the reading of the file that this one replaces."""
    table, notes = read_table(source, options, None, limits)
    if previous:
        options = options.with_defaults(previous.replacement_options(names_of(table.columns)))
    layout = detect(table, options, None)
    series, repairs = apply(table, layout, limits)
    reading = _reading(table, layout, [notes, layout.notes, repairs])
    timelines = {item.timeline for item in series if item.timeline}
    frequencies, zones = {t.frequency for t in timelines}, {t.zone for t in timelines}
    reading.frequency = frequencies.pop() if len(frequencies) == 1 else None
    reading.timezone = zones.pop() if len(zones) == 1 else reading.timezone
    return series, reading


def read_observations(
    source: Source,
    options: ReadingOptions,
    first: Reading | None,
    offset: int | None,
    limits: Limits,
) -> tuple[list[Observations], Reading]:
    """A later file for a dataset, read as its `first` one was wherever `options` are silent."""
    if not first:  # In a few rows any text may be constant, so only ids are surely attributes.
        options = options.with_defaults({"attribute_columns": options.id_columns or ["none"]})
    table, notes = read_table(source, options, first, limits)
    layout = detect(table, options, first)
    observations, repairs = apply_to_later(table, layout, offset, limits)
    reading = _reading(table, layout, [notes, layout.notes, repairs])
    reading.frequency = first.frequency if first else options.frequency
    return observations, reading


def preview(source: Source, options: ReadingOptions, limits: Limits) -> Preview:
    """The first rows as text, whatever they mean."""
    table, _ = read_table(source, options, None, limits)
    columns = table.columns[:_PREVIEW_COLUMNS]
    rows = [
        PreviewRow(row=row, cells=[as_label(column.text(index)[:200]) for column in columns])
        for index, row in enumerate(table.rows[:_PREVIEW_ROWS])
    ]
    found = table.origin.model_dump()
    return Preview(**found, columns=names_of(columns), rows=rows, row_count=len(table.rows))


def _reading(table: Table, layout: Layout, notes: list[Notes]) -> Reading:
    # Arrow keeps what it frees, which after a large file is more than the whole idle service.
    pa.default_memory_pool().release_unused()
    skipped = sorted((row for step in notes for row in step.skipped_rows), key=lambda row: row.row)
    return Reading(
        **table.origin.model_dump(),
        **layout.described(table),
        repairs=[repair for step in notes for repair in step.repairs][:MAX_LISTED],
        repair_count=sum(step.repair_count for step in notes),
        skipped_rows=skipped[:MAX_LISTED],
        skipped_row_count=sum(step.skipped_row_count for step in notes),
    )
