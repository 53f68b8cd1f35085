"""Putting each series' points on a timeline."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series, check_size, place, quoted
from app.forecasting.series.timeline import Timeline
from app.ingest.assembly.points import Points, points_of
from app.ingest.cells.table import Table, unreadable
from app.ingest.layout.axis import Axis
from app.ingest.layout.layout import Layout
from app.ingest.notes import Notes
from app.schemas.reading import ReadingOptions
from app.settings import Limits

Grid = tuple[Timeline | None, Integers]
"""A timeline, and the position on it of each moment, or -1."""

_SPARSEST = 0.1
_ADVICE = " For transactions, give `frequency` with `duplicates=sum` and `gaps=zero`."


class _Placement(NamedTuple):
    """Where a series' points go."""

    timeline: Timeline | None  # It starts at the first value.
    positions: Integers
    length: int  # Up to the last value.
    reach: int  # Up to the last point, for the regressors.
    is_whole: bool  # Whether each step has a value, so that nothing has to be moved.


def apply(table: Table, layout: Layout, limits: Limits) -> tuple[list[Series], Notes]:
    """Each series runs from its first value to its last. Later rows give its regressors' future."""
    notes, gap = Notes(), 0.0 if layout.options.gaps == "zero" else np.nan
    points = points_of(table, layout, limits, notes)
    placements = _placements(points, layout.options, limits, notes)
    _check_sizes([placement.reach for *_, placement in placements], points, layout, limits)
    series, columns = [], {name: _with_gaps(cells, gap) for name, cells in points.values.items()}
    for group, name, (timeline, positions, length, reach, is_whole) in placements:
        span, attributes = points.spans[group], points.attributes[group]
        values = columns[name][span]
        values = values if is_whole else _spread(values, positions, length, gap)
        regressors = {k: _spread(c[span], positions, reach) for k, c in points.regressors.items()}
        series.append(Series(points.ids[name][group], values, timeline, regressors, attributes))
    return series, notes


def _placements(
    points: Points, options: ReadingOptions, limits: Limits, notes: Notes
) -> list[tuple[int, str, _Placement]]:
    """For each series with a value: its group, its column and its placement."""
    axis, shared, last = points.axis, None, 0
    known = {name: np.isfinite(cells) for name, cells in points.values.items()}
    with suppress(InvalidInput):
        shared = _grid(np.arange(len(axis.moments.clock)), axis, options.frequency, limits)
    if shared and options.gaps == "zero":  # No sale since a series' last one is a zero too.
        last = int(shared[1][max(axis.index[flags].max(initial=0) for flags in known.values())])

    @cache  # Most series of a file have the same moments.
    def placement_of(moment_bytes: bytes, known_bytes: bytes) -> _Placement | None:
        if not (count := known_bytes.count(True)):
            return None
        moments, is_known = (
            np.frombuffer(moment_bytes, axis.index.dtype),
            np.frombuffer(known_bytes, bool),
        )
        timeline, positions = _own_grid(moments, is_known, shared, axis, options, limits)
        first = int(positions[known_bytes.index(True)])
        end = max(int(positions[known_bytes.rindex(True)]), last) + 1
        reach = max(end, int(positions.max()) + 1) if points.regressors else end
        is_whole = end - first == len(moments) == count
        timeline = timeline and timeline.shifted(first)
        return _Placement(timeline, positions - first, end - first, reach - first, is_whole)

    placements = []
    for group, span in enumerate(points.spans):
        for name, ids in points.ids.items():
            try:
                placement = placement_of(axis.index[span].tobytes(), known[name][span].tobytes())
            except InvalidInput as error:
                is_uneven = error.code in ("irregular_timestamps", "limit_exceeded")
                message = f"Series {ids[group]!r}: {error.message}{_ADVICE * is_uneven}"
                raise unreadable(message, "frequency", error.code) from error
            if placement:
                placements.append((group, name, placement))
            else:
                notes.repair("empty_series", f"{ids[group]!r} has no value, so it was left out.")
    return placements


def _own_grid(
    moments: Integers,
    is_known: Flags,
    shared: Grid | None,
    axis: Axis,
    options: ReadingOptions,
    limits: Limits,
) -> Grid:
    """Series share the file's timeline, unless one is regular on a coarser one of its own."""

    def by_values() -> Grid:
        positions = np.full(len(moments), -1)
        timeline, positions[is_known] = _grid(moments[is_known], axis, options.frequency, limits)
        return timeline, positions

    if shared is None:
        with suppress(InvalidInput):
            return _grid(moments, axis, options.frequency, limits)
        return by_values()  # Rows without a value need not keep to the series' spacing.
    timeline, positions = shared[0], shared[1][moments]
    own = positions[is_known]
    is_free = timeline and not options.frequency and options.gaps != "zero"
    if is_free and 3 < len(own) <= (own[-1] - own[0]) // 2 + 1:
        steps = np.diff(own)
        with suppress(InvalidInput):
            is_even = steps.min() > 1 and np.median(steps) <= 1.5 * steps.min()
            if is_even and len(own) > 0.9 * ((coarser := by_values())[1].max() + 1):
                return coarser
    return timeline, positions


def _grid(moments: Integers, axis: Axis, alias: str | None, limits: Limits) -> Grid:
    times = axis.moments.take(moments)
    if not axis.has_time:
        return None, times.clock
    timeline, positions = place(times, alias, limits)
    if not alias and len(moments) < _SPARSEST * positions[-1]:
        raise InvalidInput(
            f"At the frequency {timeline.frequency}, the {len(moments):,} times from "
            f"{times.label(0)} to {times.label(-1)} leave {positions[-1] + 1 - len(moments):,} "
            "gaps. Look for a mistyped date, or give `frequency`.",
            code="irregular_timestamps",
        )
    return timeline, positions


def _check_sizes(lengths: list[int], points: Points, layout: Layout, limits: Limits) -> None:
    if not lengths and layout.is_partial is not None:
        message = "The file holds no whole period. Add rows, or give `partial_periods=keep`."
        raise unreadable(message, "partial_periods", "partial_period")
    if not lengths:
        problem = f"Expected numbers in {quoted(list(points.values)[:10])}, but none can be read."
        raise unreadable(
            f"{problem} Check `value_columns` and `decimal`.", "value_columns", "no_values"
        )
    limits.enforce("max_points", max(lengths), "The length of a series", "file")
    given = len(points.axis.index) * (len(points.values) + len(points.regressors))
    check_size(given, sum(lengths) * (1 + len(points.regressors)), limits, "file")


def _spread(cells: Floats, positions: Integers, length: int, gap: float = np.nan) -> Floats:
    """Cells that lie outside fall on a spare place at either end."""
    result = np.full(length + 2, gap)
    result.put(positions + 1, cells, mode="clip")
    return result[1:-1]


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
            _spread(columns[name][used], places, length),
            {k: _spread(c[used], places, places[-1] + 1) for k, c in points.regressors.items()},
            attributes=points.attributes[group],
        )
        for group, name, used, places, length in chosen
    ], notes
