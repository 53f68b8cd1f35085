"""Putting each series' points on a timeline."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.frequency import timeline_from_times
from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series, distinct_positions, quoted
from app.forecasting.series.timeline import Timeline
from app.ingest.points import Points
from app.ingest.table import unreadable
from app.ingest.task import Task

Placement = tuple[Timeline | None, Integers]
"""A timeline, and the position on it of each moment, or -1."""

_SPARSEST = 0.1
_ADVICE = " For transactions, give `frequency` with `duplicates=sum` and `gaps=zero`."
_SIZE = "The size in bytes of the series, counting their gaps,"


class _Layout(NamedTuple):
    """Where a series' points go."""

    timeline: Timeline | None  # It starts at the first value.
    positions: Integers
    length: int  # Up to the last value.
    reach: int  # Up to the last point, for the regressors.
    is_whole: bool  # Whether each step has a value, so that nothing has to be moved.


def to_series(points: Points, task: Task) -> list[Series]:
    """Each runs from its first value to its last. Later rows give its regressors' future."""
    layouts, gap = _layouts(points, task), 0.0 if task.options.gaps == "zero" else np.nan
    _check_sizes([layout.reach for *_, layout in layouts], points, task)
    series, columns = [], {name: _with_gaps(cells, gap) for name, cells in points.values.items()}
    for group, name, span, (timeline, positions, length, reach, is_whole) in layouts:
        series_id = points.ids[name][group]
        values = columns[name][span]
        values = values if is_whole else _spread(values, positions, length, gap)
        regressors = {k: _spread(c[span], positions, reach) for k, c in points.regressors.items()}
        series.append(Series(series_id, values, timeline, regressors, points.attributes[group]))
    return series


def _layouts(points: Points, task: Task) -> list[tuple[int, str, slice, _Layout]]:
    """For each series with a value: its group, its column, its points and their layout."""
    axis, shared, last, timelines = points.axis, None, 0, set()
    known = {name: np.isfinite(cells) for name, cells in points.values.items()}
    with suppress(InvalidInput):
        shared = _inferred(np.arange(len(axis.moments.clock)), points, task)
    if shared and task.options.gaps == "zero":  # No sale since a series' last one is a zero too.
        last = int(shared[1][max(axis.index[flags].max(initial=0) for flags in known.values())])

    @cache  # Most series of a file have the same moments.
    def layout_of(moment_bytes: bytes, known_bytes: bytes) -> _Layout | None:
        if not (count := known_bytes.count(True)):
            return None
        is_known = np.frombuffer(known_bytes, bool)
        moments = np.frombuffer(moment_bytes, axis.index.dtype)
        timeline, positions = _placement(moments, is_known, shared, points, task)
        first = int(positions[known_bytes.index(True)])
        end = max(int(positions[known_bytes.rindex(True)]), last) + 1
        reach = max(end, int(positions.max()) + 1) if points.regressors else end
        is_whole = end - first == len(moments) == count
        timelines.add(timeline)
        timeline = timeline and timeline.shifted(first)
        return _Layout(timeline, positions - first, end - first, reach - first, is_whole)

    layouts = []
    for group, span in enumerate(points.spans):
        for name, ids in points.ids.items():
            try:
                layout = layout_of(axis.index[span].tobytes(), known[name][span].tobytes())
            except InvalidInput as error:
                is_uneven = error.code in ("irregular_timestamps", "limit_exceeded")
                message = f"Series {ids[group]!r}: {error.message}{_ADVICE * is_uneven}"
                raise unreadable(message, "frequency", error.code) from error
            if layout:
                layouts.append((group, name, span, layout))
            else:
                task.repair("empty_series", f"{ids[group]!r} has no value, so it was left out.")
    frequencies = {timeline.frequency for timeline in timelines if timeline}
    task.reading.frequency = frequencies.pop() if len(frequencies) == 1 else None
    return layouts


def _placement(
    moments: Integers, is_known: Flags, shared: Placement | None, points: Points, task: Task
) -> Placement:
    """Series share the file's timeline, unless one is regular on a coarser one of its own."""

    def by_values() -> Placement:
        positions = np.full(len(moments), -1)
        timeline, positions[is_known] = _inferred(moments[is_known], points, task)
        return timeline, positions

    if shared is None:
        with suppress(InvalidInput):
            return _inferred(moments, points, task)
        return by_values()  # Rows without a value need not keep to the series' spacing.
    timeline, positions = shared[0], shared[1][moments]
    own = positions[is_known]
    is_free = timeline and not task.options.frequency and task.options.gaps != "zero"
    if is_free and 3 < len(own) <= (own[-1] - own[0]) // 2 + 1:
        steps = np.diff(own)
        with suppress(InvalidInput):
            is_even = steps.min() > 1 and np.median(steps) < 1.2 * steps.min()
            if is_even and len(own) > 0.9 * ((coarser := by_values())[1].max() + 1):
                return coarser
    return timeline, positions


def _inferred(moments: Integers, points: Points, task: Task) -> Placement:
    times, frequency = points.axis.moments.take(moments), task.options.frequency
    if not points.axis.has_time:
        return None, times.clock
    timeline = timeline_from_times(times, frequency)
    positions = distinct_positions(timeline, times, task.limits)
    if not frequency and len(moments) < _SPARSEST * positions[-1]:
        raise InvalidInput(
            f"At the frequency {timeline.frequency}, the {len(moments):,} times from "
            f"{times.label(0)} to {times.label(-1)} leave {positions[-1] + 1 - len(moments):,} "
            "gaps. Look for a mistyped date, or give `frequency`.",
            code="irregular_timestamps",
        )
    return timeline, positions


def _check_sizes(lengths: list[int], points: Points, task: Task) -> None:
    if not lengths:
        raise unreadable(
            f"Expected numbers in {quoted(list(points.values)[:10])}, but none can be read. "
            "Check `value_columns` and `decimal`.",
            "value_columns",
            "no_values",
        )
    task.limits.enforce("max_points", max(lengths), "The length of a series", "file")
    task.check_bytes(8 * sum(lengths) * (1 + len(points.regressors)), _SIZE)


def _spread(cells: Floats, positions: Integers, length: int, gap: float = np.nan) -> Floats:
    """Cells that lie outside fall on a spare place at either end."""
    result = np.full(length + 2, gap)
    result.put(positions + 1, cells, mode="clip")
    return result[1:-1]


def _with_gaps(cells: Floats, gap: float = np.nan) -> Floats:
    """Only an empty cell becomes `gap`. An unreadable one is always unknown."""
    return cells if np.isfinite(cells).all() else np.nan_to_num(cells, nan=gap, posinf=np.nan)


def to_observations(points: Points, offset: int | None, task: Task) -> list[Observations]:
    """An empty cell leaves what is stored. Rows after the last value are the future."""
    axis, chosen = points.axis, []
    # Where absent values become zero, an unreadable one must be there to stay a gap.
    is_zero = task.options.gaps == "zero"
    known = {name: ~np.isnan(c) if is_zero else np.isfinite(c) for name, c in points.values.items()}
    has_regressor = np.any([~np.isnan(cells) for cells in points.regressors.values()], axis=0)
    for group, span in enumerate(points.spans):
        for name, ids in points.ids.items():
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
                chosen.append((ids[group], name, used, places, length))
    _check_sizes([int(places[-1]) + 1 for *_, places, _ in chosen], points, task)
    columns = {name: _with_gaps(cells) for name, cells in points.values.items()}
    return [
        Observations(
            series_id,
            axis.moments.take(axis.index[used]) if axis.has_time else None,
            offset,
            _spread(columns[name][used], places, length),
            {k: _spread(c[used], places, places[-1] + 1) for k, c in points.regressors.items()},
        )
        for series_id, name, used, places, length in chosen
    ]
