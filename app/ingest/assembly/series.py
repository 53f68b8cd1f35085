"""Putting each series' points on a timeline."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.axis import Axis
from app.forecasting.series.grids import Placement, SharedGrid
from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series, check_size, quoted, spread
from app.forecasting.series.times import Times
from app.ingest.assembly.points import Points
from app.ingest.cells.table import unreadable
from app.ingest.layout.layout import Layout
from app.schemas.reading import Notes
from app.settings import Limits

Outcome = TypeVar("Outcome")

_ADVICE = " For transactions, give `frequency` with `duplicates=sum` and `gaps=zero`."
_REMEMBERED_POINTS = 1_000_000


def series_of(points: Points, layout: Layout, limits: Limits, notes: Notes) -> list[Series]:
    """Each series runs from its first value to its last. Later rows give its regressors' future."""
    gap, sizes = 0.0 if layout.options.gaps == "zero" else np.nan, _Sizes(points, limits)
    known = {name: np.isfinite(cells) for name, cells in points.values.items()}
    _mark_gaps(points, gap)
    series = []
    for group, name, placement in _placements(points, known, layout, limits, notes):
        timeline, positions, length, reach, is_whole = placement
        sizes.add(reach if points.regressors else length)
        span, attributes = points.spans[group], points.attributes[group]
        values = points.values[name][span]
        values = values if is_whole else spread(values, positions, length, gap)
        regressors = {}
        for key, cells in points.regressors.items():
            regressors[key] = spread(cells[span], positions, reach)
        series.append(Series(points.ids[name][group], values, timeline, regressors, attributes))
    if not series:
        raise _no_values(points, layout)
    return series


def _placements(
    points: Points, known: dict[str, Flags], layout: Layout, limits: Limits, notes: Notes
) -> Iterator[tuple[int, str, Placement]]:
    """For each series with a value: its group, its column and its placement."""
    moments, end = points.axis.index, None
    if layout.options.gaps == "zero":  # No sale since a series' last one is a zero too.
        end = max(moments[has_value].max(initial=0) for has_value in known.values())
    place = _remembering(SharedGrid(points.axis, layout.options.frequency, end, limits).place)
    for (group, span), (name, ids) in product(enumerate(points.spans), points.ids.items()):
        try:
            placement = place(moments[span], known[name][span])
        except InvalidInput as error:
            is_uneven = error.code in ("irregular_timestamps", "limit_exceeded")
            message = f"Series {ids[group]!r}: {error.message}{_ADVICE * is_uneven}"
            raise unreadable(message, "frequency", error.code) from error
        if placement:
            yield group, name, placement
        else:
            notes.repair("empty_series", f"{ids[group]!r} has no value, so it was left out.")


def observations_of(
    points: Points, layout: Layout, offset: int | None, limits: Limits
) -> list[Observations]:
    """An empty cell leaves what is stored. Rows after the last value are the future."""
    # Where absent values become zero, an unreadable one must be there to stay a gap.
    axis, is_zero, sizes = points.axis, layout.options.gaps == "zero", _Sizes(points, limits)
    known = {name: ~np.isnan(c) if is_zero else np.isfinite(c) for name, c in points.values.items()}
    has_regressor = np.zeros(len(axis.index), bool)
    for cells in points.regressors.values():
        has_regressor |= ~np.isnan(cells)
    _mark_gaps(points, np.nan)
    observations, choose = [], _remembering(partial(_choice, axis))
    for (group, span), (name, ids) in product(enumerate(points.spans), points.ids.items()):
        if choice := choose(axis.index[span], known[name][span], has_regressor[span]):
            times, used, places, length, reach, is_whole = choice
            sizes.add(reach)
            values = points.values[name][span]
            values = values if is_whole else spread(values[used], places, length)
            regressors = {
                k: spread(c[span][used], places, reach) for k, c in points.regressors.items()
            }
            attributes = points.attributes[group]
            observations.append(
                Observations(ids[group], times, offset, values, regressors, None, attributes)
            )
    if not observations and layout.is_partial is None:
        raise _no_values(points, layout)
    return observations


class _Choice(NamedTuple):
    """Those of a series' points that say something, and their places in its observations."""

    times: Times | None
    used: Integers
    places: Integers
    length: int  # Up to the last value.
    reach: int  # Up to the last regressor.
    is_whole: bool  # Whether each point has a value, so that nothing has to be moved.


def _choice(
    axis: Axis, moments: Integers, has_value: Flags, has_regressor: Flags
) -> _Choice | None:
    used = np.flatnonzero(has_value)
    count, after = len(used), used[-1] + 1 if len(used) else 0
    used = np.append(used, after + np.flatnonzero(has_regressor[after:]))
    if not len(used):
        return None
    times, places = axis.moments.take(moments[used]), np.arange(len(used))
    if not axis.has_time:  # Then a step that is absent must keep its place.
        places = times.clock - axis.moments.clock[moments[0]]
    length, reach = int(places[count - 1]) + 1 if count else 0, int(places[-1]) + 1
    is_whole = length == count == len(moments)
    return _Choice(times if axis.has_time else None, used, places, length, reach, is_whole)


def _remembering(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """For a function of a series' moments and flags, which most series of a file share."""
    outcomes: dict[tuple[bytes, ...], Outcome] = {}
    points = 0

    def look_up(*arrays: Any) -> Outcome:
        nonlocal points
        if (key := tuple(map(np.ndarray.tobytes, arrays))) not in outcomes:
            if points > _REMEMBERED_POINTS:  # With scattered gaps, no two series are alike.
                outcomes.clear()
                points = 0
            outcomes[key] = function(*arrays)
            points += len(arrays[0])
        return outcomes[key]

    return look_up


class _Sizes:
    """Refuses a series that is too long, or one too many, before it takes its memory."""

    def __init__(self, points: Points, limits: Limits) -> None:
        self._limits, self._width, self._total = limits, 1 + len(points.regressors), 0
        self._given = len(points.axis.index) * (len(points.values) + len(points.regressors))

    def add(self, length: int) -> None:
        self._limits.enforce("max_points", length, "The length of a series", "file")
        self._total += length * self._width
        if self._total > self._given:  # The numbers that were given are in memory already.
            check_size(self._given, self._total, self._limits, "file")


def _no_values(points: Points, layout: Layout) -> InvalidInput:
    if layout.is_partial is not None:
        message = "The file holds no whole period. Add rows, or give `partial_periods=keep`."
        return unreadable(message, "partial_periods", "partial_period")
    problem = f"Expected numbers in {quoted(list(points.values)[:10])}, but none can be read."
    return unreadable(f"{problem} Check `value_columns` and `decimal`.", code="no_values")


def _mark_gaps(points: Points, gap: float) -> None:
    """In place. Only an empty cell becomes `gap`. An unreadable one is always unknown."""
    for cells in points.values.values():
        if not np.isfinite(cells).all():
            cells[np.isnan(cells)] = gap
            cells[np.isinf(cells)] = np.nan
