"""Putting each series' points on a timeline."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.series.grids import Placement, SharedGrid
from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series, check_size, quoted, spread
from app.ingest.assembly.points import Points, points_of
from app.ingest.cells.table import Table, unreadable
from app.ingest.layout.layout import Layout
from app.schemas.reading import Notes
from app.settings import Limits

_ADVICE = " For transactions, give `frequency` with `duplicates=sum` and `gaps=zero`."


def apply(table: Table, layout: Layout, limits: Limits) -> tuple[list[Series], Notes]:
    """Each series runs from its first value to its last. Later rows give its regressors' future."""
    points = points_of(table, layout, limits, notes := Notes())
    placed = list(_placements(points, layout, limits, notes))
    lengths = [place.reach if points.regressors else place.length for *_, place in placed]
    _check_sizes(lengths, points, layout, limits)
    gap = 0.0 if layout.options.gaps == "zero" else np.nan
    series, columns = [], {name: _with_gaps(cells, gap) for name, cells in points.values.items()}
    for group, name, (timeline, positions, length, reach, is_whole) in placed:
        span, attributes = points.spans[group], points.attributes[group]
        values = columns[name][span]
        values = values if is_whole else spread(values, positions, length, gap)
        regressors = {k: spread(c[span], positions, reach) for k, c in points.regressors.items()}
        series.append(Series(points.ids[name][group], values, timeline, regressors, attributes))
    return series, notes


def _placements(
    points: Points, layout: Layout, limits: Limits, notes: Notes
) -> Iterator[tuple[int, str, Placement]]:
    """For each series with a value: its group, its column and its placement."""
    known, moments = {k: np.isfinite(c) for k, c in points.values.items()}, points.axis.index
    end = None
    if layout.options.gaps == "zero":  # No sale since a series' last one is a zero too.
        end = max(moments[has_value].max(initial=0) for has_value in known.values())
    grid = SharedGrid(points.axis, layout.options.frequency, end, limits)
    for (group, span), (name, ids) in product(enumerate(points.spans), points.ids.items()):
        try:
            placement = grid.place(moments[span], known[name][span])
        except InvalidInput as error:
            is_uneven = error.code in ("irregular_timestamps", "limit_exceeded")
            message = f"Series {ids[group]!r}: {error.message}{_ADVICE * is_uneven}"
            raise unreadable(message, "frequency", error.code) from error
        if placement:
            yield group, name, placement
        else:
            notes.repair("empty_series", f"{ids[group]!r} has no value, so it was left out.")


def _check_sizes(lengths: list[int], points: Points, layout: Layout, limits: Limits) -> None:
    if not lengths and layout.is_partial is not None:
        message = "The file holds no whole period. Add rows, or give `partial_periods=keep`."
        raise unreadable(message, "partial_periods", "partial_period")
    if not lengths:
        problem = f"Expected numbers in {quoted(list(points.values)[:10])}, but none can be read."
        raise unreadable(f"{problem} Check `value_columns` and `decimal`.", code="no_values")
    limits.enforce("max_points", max(lengths), "The length of a series", "file")
    given = len(points.axis.index) * (len(points.values) + len(points.regressors))
    check_size(given, sum(lengths) * (1 + len(points.regressors)), limits, "file")


def _with_gaps(cells: Floats, gap: float = np.nan) -> Floats:
    """Only an empty cell becomes `gap`. An unreadable one is always unknown."""
    return cells if np.isfinite(cells).all() else np.nan_to_num(cells, nan=gap, posinf=np.nan)


def apply_to_later(
    table: Table, layout: Layout, offset: int | None, limits: Limits
) -> tuple[list[Observations], Notes]:
    """An empty cell leaves what is stored. Rows after the last value are the future."""
    points = points_of(table, layout, limits, notes := Notes())
    # Where absent values become zero, an unreadable one must be there to stay a gap.
    axis, chosen, is_zero = points.axis, [], layout.options.gaps == "zero"
    known = {name: ~np.isnan(c) if is_zero else np.isfinite(c) for name, c in points.values.items()}
    has_regressor = np.any([~np.isnan(cells) for cells in points.regressors.values()], axis=0)
    for group, span in enumerate(points.spans):
        for name in points.ids:
            used = span.start + np.flatnonzero(known[name][span])
            count, after = len(used), used[-1] + 1 if len(used) else span.start
            if points.regressors:
                used = np.append(used, after + np.flatnonzero(has_regressor[after : span.stop]))
            places = np.arange(len(used))
            if not axis.has_time:  # Then a step that is absent must keep its place.
                steps = axis.moments.clock
                places = steps[axis.index[used]] - steps[axis.index[span.start]]
            if len(used):
                length = places[count - 1] + 1 if count else 0
                chosen.append((group, name, used, places, length))
    if chosen or layout.is_partial is None:
        _check_sizes([int(places[-1]) + 1 for *_, places, _ in chosen], points, layout, limits)
    columns = {name: _with_gaps(cells) for name, cells in points.values.items()}
    return [
        Observations(
            points.ids[name][group],
            axis.moments.take(axis.index[used]) if axis.has_time else None,
            offset,
            spread(columns[name][used], places, length),
            {k: spread(c[used], places, places[-1] + 1) for k, c in points.regressors.items()},
            attributes=points.attributes[group],
        )
        for group, name, used, places, length in chosen
    ], notes
