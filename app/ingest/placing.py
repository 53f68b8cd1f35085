"""Putting each series' points on a timeline."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from app.errors import InvalidInput, LimitExceeded
from app.forecasting.arrays import Floats, Integers
from app.forecasting.frequency import timeline_from_times
from app.forecasting.merging import Observations
from app.forecasting.series import Series, distinct_positions
from app.forecasting.timeline import Timeline
from app.ingest.axis import Axis
from app.ingest.grid import Journal, unreadable
from app.ingest.points import Points
from app.schemas.reading import ReadingOptions
from app.settings import Limits

Placement = tuple[Timeline | None, Integers]
"""A timeline, and the position on it of each moment."""

_SPARSEST = 0.1
_SIZE = "The size in bytes of the series, counting their gaps,"


class _Placer:
    """Series share the file's timeline, unless one is regular on a coarser one of its own."""

    def __init__(self, axis: Axis, options: ReadingOptions, limits: Limits) -> None:
        self._axis, self._options, self._limits = axis, options, limits
        self._own: dict[bytes, Placement] = {}
        self._shared: Placement | None = None if axis.has_time else (None, axis.moments.clock)
        if axis.has_time:
            with suppress(InvalidInput):
                self._shared = self._infer(np.arange(len(axis.moments.clock)))

    def place(self, moments: Integers, known: Integers) -> Placement:
        """`known` holds the indices of those moments that have a value."""
        options, shared = self._options, self._shared
        if shared is None:
            try:
                return self._cached(moments)
            except InvalidInput:  # Rows without a value need not keep to the series' spacing.
                return self._by_values(moments, known)
        positions = shared[1][moments]
        is_free = shared[0] and not options.frequency and options.gaps != "zero"
        if is_free and len(known) > 3 and positions[known[-1]] - positions[known[0]] > len(known):
            steps = np.diff(positions[known])
            if steps.min() > 1 and np.median(steps) < 1.2 * steps.min():
                with suppress(InvalidInput):
                    timeline, own = self._by_values(moments, known)
                    if len(known) > 0.9 * (own[known[-1]] + 1):
                        return timeline, own
        return shared[0], positions

    def _by_values(self, moments: Integers, known: Integers) -> Placement:
        timeline, own = self._cached(moments[known])
        positions = np.full(len(moments), -1)
        positions[known] = own
        return timeline, positions

    def end_at(self, moment: int) -> int | None:
        return int(self._shared[1][moment]) + 1 if self._shared else None

    def _cached(self, moments: Integers) -> Placement:
        if (key := moments.tobytes()) not in self._own:
            self._own[key] = self._infer(moments)
        return self._own[key]

    def _infer(self, moments: Integers) -> Placement:
        times, frequency = self._axis.moments.take(moments), self._options.frequency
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
    axis: Axis, points: Sequence[Points], options: ReadingOptions, limits: Limits, journal: Journal
) -> list[Series]:
    """Each runs from its first value to its last. Later rows give its regressors' future."""
    placer, plans, size = _Placer(axis, options, limits), [], 0
    is_zero = options.gaps == "zero"
    for item in points:
        known = np.flatnonzero(np.isfinite(item.values))
        if not len(known):
            journal.repair("empty_series", f"{item.id!r} has no value, so it was left out.")
            continue
        try:
            plans.append((item, known, *placer.place(item.moments, known)))
        except InvalidInput as error:
            raise _with_advice(error, item.id) from error
    last = max((item.moments[known[-1]] for item, known, *_ in plans), default=0)
    spans = []
    for item, known, _, positions in plans:
        first, end = int(positions[known[0]]), int(positions[known[-1]]) + 1
        if is_zero:
            end = placer.end_at(last) or end
        reach = max(int(positions.max()) + 1, end) if item.regressors else end
        limits.enforce("max_points", reach - first, "The number of points in a series", "file")
        size += 8 * (reach - first) * (1 + len(item.regressors))
        spans.append((first, end, reach))
    limits.enforce("max_unpacked_bytes", size, _SIZE, "file")
    return [
        Series(
            item.id,
            _spread(item.values, positions, first, end, 0.0 if is_zero else np.nan),
            timeline and timeline.shifted(first),
            {name: _spread(c, positions, first, reach) for name, c in item.regressors.items()},
        )
        for (item, _, timeline, positions), (first, end, reach) in zip(plans, spans, strict=True)
    ]


def _spread(
    cells: Floats, positions: Integers, first: int, end: int, gap: float = np.nan
) -> Floats:
    result = np.full(end - first, gap)
    is_used = (positions >= first) & (positions < end) & ~np.isnan(cells)
    result[positions[is_used] - first] = cells[is_used]
    result[np.isinf(result)] = np.nan
    return result


def _with_advice(error: InvalidInput, series_id: str) -> InvalidInput:
    advice = ""
    if error.code == "irregular_timestamps" or isinstance(error, LimitExceeded):
        advice = " For transactions, give `frequency` with `duplicates=sum` and `gaps=zero`."
    return unreadable(f"Series {series_id!r}: {error.message}{advice}", "frequency", error.code)


def to_observations(
    axis: Axis, points: Sequence[Points], offset: int | None, limits: Limits, *, keeps_gaps: bool
) -> list[Observations]:
    """An empty cell leaves what is stored. Rows after the last value are the future."""
    observations = []
    if not axis.has_time:
        length = int(axis.moments.clock[-1]) + 1
        limits.enforce("max_unpacked_bytes", 8 * length * len(points), _SIZE, "file")
    for item in points:
        if not axis.has_time:  # Without time, a step that is absent must keep its place.
            steps = axis.moments.clock[item.moments]
            span = (int(steps[0]), int(steps[-1]) + 1)
            columns = {name: _spread(c, steps, *span) for name, c in item.regressors.items()}
            item = item._replace(values=_spread(item.values, steps, *span), regressors=columns)
        # Where absent values become zero, an unreadable one must be there to stay a gap.
        is_used = ~np.isnan(item.values) if keeps_gaps else np.isfinite(item.values)
        last = int(np.flatnonzero(is_used).max(initial=-1))
        for column in item.regressors.values():
            is_used[last + 1 :] |= ~np.isnan(column[last + 1 :])
        if not axis.has_time:
            is_used[: np.flatnonzero(is_used).max(initial=0)] = True
        if len(used := np.flatnonzero(is_used)):
            values = item.values[used[used <= last]]
            values[np.isinf(values)] = np.nan
            regressors = {name: column[used] for name, column in item.regressors.items()}
            times = axis.moments.take(item.moments[used]) if axis.has_time else None
            observations.append(Observations(item.id, times, offset, values, regressors))
    return observations
