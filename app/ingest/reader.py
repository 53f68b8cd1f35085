"""The one reader: a file becomes a table, `detect` finds its layout, and that gives its series."""

from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series
from app.ingest.assembly.points import Points, points_of
from app.ingest.assembly.series import observations_of, series_of
from app.ingest.cells.table import Table, as_label, names_of
from app.ingest.formats.files import Source, read_table
from app.ingest.layout.detect import detect
from app.ingest.layout.layout import Layout
from app.schemas.reading import ColumnRole, Notes, Preview, PreviewRow, Reading, ReadingOptions
from app.settings import Limits

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 20, 200


def read_series(
    file: Source, options: ReadingOptions, limits: Limits, previous: Reading | None = None
) -> tuple[list[Series], Reading]:
    """`previous` is the reading of the file that this one replaces."""
    points, layout, reading = _read_points(file, options, limits, replaced=previous)
    series = series_of(points, layout, limits, reading)
    # Most share one object, whose identity is quicker to hash than its fields.
    timelines = {id(item.timeline): item.timeline for item in series if item.timeline}.values()
    frequencies, zones = {t.frequency for t in timelines}, {t.zone for t in timelines}
    reading.frequency = frequencies.pop() if len(frequencies) == 1 else None
    reading.timezone = zones.pop() if len(zones) == 1 else reading.timezone
    return series, reading


def read_observations(
    file: Source, options: ReadingOptions, first: Reading | None, offset: int | None, limits: Limits
) -> tuple[list[Observations], Reading]:
    """A later file for a dataset, read as its `first` one was wherever `options` are silent."""
    if not first:  # In a few rows any text may be constant, so only ids are surely attributes.
        options = options.with_defaults({"attribute_columns": options.id_columns or ["none"]})
    points, layout, reading = _read_points(file, options, limits, first=first)
    reading.frequency = first.frequency if first else options.frequency
    return observations_of(points, layout, offset, limits), reading


def preview(file: Source, options: ReadingOptions, limits: Limits) -> Preview:
    """The first rows as text, whatever they mean."""
    table, _ = read_table(file, options, None, limits)
    columns, count = table.columns[:_PREVIEW_COLUMNS], len(table.rows)
    rows = [
        PreviewRow(row=row, cells=[as_label(column.text(index)[:200]) for column in columns])
        for index, row in enumerate(table.rows[:_PREVIEW_ROWS])
    ]
    return Preview(**dict(table.origin), columns=names_of(columns), rows=rows, row_count=count)


def _read_points(
    file: Source,
    options: ReadingOptions,
    limits: Limits,
    *,
    first: Reading | None = None,
    replaced: Reading | None = None,
) -> tuple[Points, Layout, Reading]:
    """The table ends here, and so makes room for the series."""
    table, notes = read_table(file, options, first, limits)
    if replaced:
        options = options.with_defaults(replaced.replacement_options(names_of(table.columns)))
    layout = detect(table, options, first)
    points = points_of(table, layout, limits, repairs := Notes())
    return points, layout, _reading(table, layout, [notes, layout.notes, repairs])


def _reading(table: Table, layout: Layout, notes: list[Notes]) -> Reading:
    axis, named, subjects = layout.axis, layout.columns, layout.subjects
    roles = {name: role for role in reversed(list(named)) for name in named[role]}
    reading = Reading(
        **table.origin.model_dump() | layout.options.rules(),
        layout="across" if layout.is_wide else "long" if named["id"] else "columns",
        row_count=len(layout.groups.of_row),
        columns=[
            ColumnRole(name=name, role=roles.get(name, "ignored"), only_text=subjects.get(name))
            for name in names_of(table.columns)
        ],
        time_column=",".join(named["time"]) or None,
        value_columns=[] if layout.is_wide else named["value"],
        **{f"{role}_columns": named[role] for role in ("id", "regressor", "attribute")},
        **{k: getattr(layout, k) for k in ("date_format", "day_periods", "decimal", "categories")},
        is_grouped=axis.ungrouped is not None,
        timezone=axis.moments.zone,
        first_timestamp=axis.label(0) if axis.has_time else None,
        last_timestamp=axis.label(-1) if axis.has_time else None,
        coverage=layout.coverage,
    )
    for step in notes:
        reading.extend(step)
    return reading
