"""Putting each series' points on a timeline."""

from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput, LimitExceeded
from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.frequency import timeline_from_times
from app.forecasting.merging import Observations
from app.forecasting.series import Series, distinct_positions
from app.forecasting.timeline import Timeline
from app.ingest.grid import Journal, unreadable
from app.ingest.numbers import UNREADABLE
from app.ingest.points import Points
from app.schemas.reading import ReadingOptions
from app.settings import Limits

Placement = tuple[Timeline | None, Integers]
"""A timeline, and the position on it of each moment."""

_SPARSEST = 0.1
_SIZE = "The size in bytes of the series, counting their gaps,"


class _Spans(NamedTuple):
    """Where the series of one value column lie, by group."""

    timelines: list[Timeline | None]
    positions: Integers  # Of each point on its series' timeline, or -1.
    first: Integers
    end: Integers  # Equal to `first` for a series without values.


class _Placer:
    """Series share the file's timeline, unless one is regular on a coarser one of its own."""

    def __init__(self, points: Points, options: ReadingOptions, limits: Limits) -> None:
        self._points, self._options, self._limits = points, options, limits
        self._own: dict[bytes, Placement] = {}
        axis = points.axis
        self.shared: Placement | None = None if axis.has_time else (None, axis.moments.clock)
        if axis.has_time:
            with suppress(InvalidInput):
                self.shared = self._infer(np.arange(len(axis.moments.clock)))
        self._positions = (self.shared[1] if self.shared else axis.moments.clock)[points.moments]

    def place(self, name: str) -> _Spans:
        points, options, shared = self._points, self._options, self.shared
        is_known, starts = np.isfinite(points.values[name]), points.bounds[:-1]
        counts, first, last = np.diff(points.bounds), starts, points.bounds[1:] - 1
        if not is_known.all():
            known = np.append(np.flatnonzero(is_known), len(is_known) - 1)
            cuts = np.searchsorted(known[:-1], points.bounds)
            counts, first, last = np.diff(cuts), known[cuts[:-1]], known[cuts[1:] - 1]
        timelines, positions = [shared and shared[0]] * len(starts), self._positions
        is_apart = counts > 0
        if shared:
            is_free = shared[0] is not None and not options.frequency and options.gaps != "zero"
            is_apart = (
                is_free & (counts > 3) & (positions[last] - positions[first] >= 2 * counts - 2)
            )
        positions = positions.copy() if is_apart.any() else positions
        for group in np.flatnonzero(is_apart).tolist():
            rows = slice(points.bounds[group], points.bounds[group + 1])
            try:
                own = self._apart(points.moments[rows], is_known[rows], positions[rows])
            except InvalidInput as error:
                raise _with_advice(error, points.ids[name][group]) from error
            if own:
                timelines[group], positions[rows] = own
        return _Spans(
            timelines,
            positions,
            positions[first],
            np.where(counts, positions[last] + 1, positions[first]),
        )

    def _apart(self, moments: Integers, is_known: Flags, usual: Integers) -> Placement | None:
        if self.shared is None:
            try:
                return self._cached(moments)
            except InvalidInput:  # Rows without a value need not keep to the series' spacing.
                return self._by_values(moments, is_known)
        steps = np.diff(usual[is_known])
        if steps.min() > 1 and np.median(steps) < 1.2 * steps.min():
            with suppress(InvalidInput):
                timeline, own = self._by_values(moments, is_known)
                if len(steps) + 1 > 0.9 * (own.max() + 1):
                    return timeline, own
        return None

    def _by_values(self, moments: Integers, is_known: Flags) -> Placement:
        timeline, own = self._cached(moments[is_known])
        positions = np.full(len(moments), -1)
        positions[is_known] = own
        return timeline, positions

    def _cached(self, moments: Integers) -> Placement:
        if (key := moments.tobytes()) not in self._own:
            self._own[key] = self._infer(moments)
        return self._own[key]

    def _infer(self, moments: Integers) -> Placement:
        times, frequency = self._points.axis.moments.take(moments), self._options.frequency
        timeline = timeline_from_times(times, frequency)
        positions = distinct_positions(timeline, times, self._limits)
        if not frequency and len(moments) < _SPARSEST * positions[-1]:
            raise InvalidInput(
                f"At the frequency {timeline.frequency}, the {len(moments):,} times from "
                f"{times.label(0)} to {times.label(-1)} leave {positions[-1] + 1 - len(moments):,} "
                "gaps. Look for a mistyped date, or give `frequency`.",
                code="irregular_timestamps",
            )
        return timeline, positions


def to_series(
    points: Points, options: ReadingOptions, limits: Limits, journal: Journal
) -> list[Series]:
    """Each runs from its first value to its last. Later rows give its regressors' future."""
    placer, is_zero = _Placer(points, options, limits), options.gaps == "zero"
    spans = {name: placer.place(name) for name in points.values}
    if is_zero and placer.shared:  # No sale since a series' last one is a zero too.
        last = max(span.end[span.end > span.first].max(initial=0) for span in spans.values())
        for span in spans.values():
            span.end[span.end > span.first] = last
    size, shifted = 0, cache(Timeline.shifted)
    by_column: list[list[Series]] = []
    for name, (timelines, positions, first, end) in spans.items():
        reach = end
        if points.regressors:
            reach = np.maximum(np.maximum.reduceat(positions, points.bounds[:-1]) + 1, end)
            reach = np.where(end > first, reach, end)
        limits.enforce("max_points", int((reach - first).max()), "The length of a series", "file")
        size += 8 * int((reach - first).sum()) * (1 + len(points.regressors))
        limits.enforce("max_unpacked_bytes", size, _SIZE, "file")
        place = partial(_spread, points.bounds, positions, first)
        values = place(end, points.values[name], 0.0 if is_zero else np.nan)
        regressors = {label: place(reach, cells) for label, cells in points.regressors.items()}
        by_column.append(
            [
                Series(
                    series_id,
                    cells,
                    timeline and (shifted(timeline, start) if start else timeline),
                    {label: each[group] for label, each in regressors.items()}
                    if regressors
                    else {},
                )
                for group, (series_id, cells, timeline, start) in enumerate(
                    zip(points.ids[name], values, timelines, first.tolist(), strict=True)
                )
            ]
        )
    series = [item for group in zip(*by_column, strict=True) for item in group]
    for item in series:
        if not len(item.values):
            journal.repair("empty_series", f"{item.id!r} has no value, so it was left out.")
    return [item for item in series if len(item.values)]


def _spread(
    bounds: Integers,
    positions: Integers,
    first: Integers,
    end: Integers,
    cells: Floats,
    gap: float = np.nan,
) -> list[Floats]:
    """For each group, its cells at the positions from its `first` to its `end`."""
    counts, cuts = np.diff(bounds), np.concatenate([[0], np.cumsum(end - first)])
    fits = (cuts == bounds).all() and (positions[bounds[1:] - 1] == end - 1).all()
    if not (fits and (positions[bounds[:-1]] == first).all() and np.isfinite(cells).all()):
        places = positions - np.repeat(first, counts)
        is_used = (places >= 0) & (places < np.repeat(end - first, counts)) & ~np.isnan(cells)
        places += np.repeat(cuts[:-1], counts)
        known, cells = cells[is_used], np.full(cuts[-1], gap)
        cells[places[is_used]] = np.where(known == UNREADABLE, np.nan, known)
    return [cells[start:stop] for start, stop in pairwise(cuts.tolist())]


def _with_advice(error: InvalidInput, series_id: str) -> InvalidInput:
    advice = ""
    if error.code == "irregular_timestamps" or isinstance(error, LimitExceeded):
        advice = " For transactions, give `frequency` with `duplicates=sum` and `gaps=zero`."
    return unreadable(f"Series {series_id!r}: {error.message}{advice}", "frequency", error.code)


def to_observations(
    points: Points, offset: int | None, limits: Limits, *, keeps_gaps: bool
) -> list[Observations]:
    """An empty cell leaves what is stored. Rows after the last value are the future."""
    axis, observations = points.axis, []
    if not axis.has_time:
        points = _step_by_step(points, limits)
    for group, (start, end) in enumerate(pairwise(points.bounds.tolist())):
        for name, column in points.values.items():
            cells = column[start:end]
            # Where absent values become zero, an unreadable one must be there to stay a gap.
            is_used = ~np.isnan(cells) if keeps_gaps else np.isfinite(cells)
            last = int(np.flatnonzero(is_used).max(initial=-1))
            for regressor in points.regressors.values():
                is_used[last + 1 :] |= ~np.isnan(regressor[start + last + 1 : end])
            if not axis.has_time:
                is_used[: np.flatnonzero(is_used).max(initial=0)] = True
            if len(used := start + np.flatnonzero(is_used)):
                values = column[used[used <= start + last]]
                values[values == UNREADABLE] = np.nan
                regressors = {label: each[used] for label, each in points.regressors.items()}
                times = axis.moments.take(points.moments[used]) if axis.has_time else None
                new = Observations(points.ids[name][group], times, offset, values, regressors)
                observations.append(new)
    return observations


def _step_by_step(points: Points, limits: Limits) -> Points:
    """Without time, a step that is absent must keep its place."""
    steps, bounds = points.axis.moments.clock[points.moments], points.bounds
    first, end = steps[bounds[:-1]], steps[bounds[1:] - 1] + 1
    size = 8 * int((end - first).sum()) * (len(points.values) + len(points.regressors))
    limits.enforce("max_unpacked_bytes", size, _SIZE, "file")

    def spread(columns: dict[str, Floats]) -> dict[str, Floats]:
        place = partial(_spread, bounds, steps, first, end)
        return {name: np.concatenate(place(cells)) for name, cells in columns.items()}

    return points._replace(
        bounds=np.concatenate([[0], np.cumsum(end - first)]),
        values=spread(points.values),
        regressors=spread(points.regressors),
    )
