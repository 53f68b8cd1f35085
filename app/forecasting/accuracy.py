"""Scoring issued forecasts against the actuals that came later, many at a time."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers, as_floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.criteria import naive_error
from app.forecasting.models.base import History
from app.forecasting.models.naive import RandomWalk
from app.forecasting.series import Series
from app.forecasting.timeline import Timeline
from app.forecasting.times import Times, parse_times

# Scores are kept as sums, which can be added up over steps, series and runs. These are the rows:
# two counts, then four sums for the model and four for the seasonal naive, then for each level the
# count of intervals and of those that held the actual.
COUNT, SCALED_COUNT, MODEL, NAIVE, LEVELS = 0, 1, 2, 6, 10


class Comparison(NamedTuple):
    """One issued forecast beside what happened."""

    actual: Floats  # Up to the horizon. NaN is a gap.
    naive: Floats
    scale: float
    issued: list[list[float | None]]  # The point forecast, then each level's lower and upper bound.


def compare(
    result: dict[str, Any], length: int, series: Series, budget: Budget
) -> Comparison | None:
    """None if no actual has come for a result, which was issued on `length` points."""
    forecast, values = result["forecast"], series.values
    horizon, timestamps = len(forecast["point"]), forecast["timestamps"]
    if (timestamps is None) != (series.timeline is None):
        return None
    # The series may since have been replaced, or have gained earlier points.
    cutoff = _position(series.timeline, tuple(timestamps[:2])) if series.timeline else length
    if cutoff is None or not -horizon < cutoff < len(values):
        return None
    if cutoff < 0:
        values, cutoff = np.concatenate([np.full(-cutoff, np.nan), values]), 0
    seasons = result["model"]["season_length"]
    past, season = values[:cutoff], round(seasons[0]) if seasons else 1
    actual, issued = values[cutoff : cutoff + horizon], [forecast["point"]]
    for interval in forecast["intervals"]:
        issued += interval["lower"], interval["upper"]
    naive = _seasonal_naive(past, season, len(actual), budget)
    return Comparison(actual, naive, naive_error(past, season), issued)


@lru_cache(maxsize=4096)
def _position(timeline: Timeline, labels: tuple[str, ...]) -> int | None:
    """Where consecutive times start on a timeline, or None if they are not on it."""
    times = parse_times(labels)
    try:
        positions = timeline.positions(times if timeline.unit == "elapsed" else Times(times.clock))
    except InvalidInput:
        return None
    is_alike = ("T" in labels[0]) == timeline.has_time_of_day and (np.diff(positions) == 1).all()
    return int(positions[0]) if is_alike else None


def _seasonal_naive(past: Floats, season: int, steps: int, budget: Budget) -> Floats:
    if len(past) >= season and not math.isnan((last := past[-season:]).sum()):
        return last[:steps] if steps <= season else last[np.arange(steps) % season]
    if np.isnan(past).all():
        return np.full(steps, np.nan)
    walk = RandomWalk(lag=season, drift=None, sigma=1.0)
    return walk.predict(History(past, budget), steps).future.median()


def score(comparisons: Sequence[Comparison]) -> tuple[Floats, Integers, Integers]:
    """A column of sums for each point, and each point's comparison and step, from 0."""
    sizes = [len(item.actual) for item in comparisons]
    owners = np.repeat(np.arange(len(sizes)), sizes)
    steps = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
    actual = np.concatenate([item.actual for item in comparisons])
    naive = np.concatenate([item.naive for item in comparisons])
    scale = as_floats([item.scale if item.scale > 0 else np.nan for item in comparisons])[owners]
    point, *bounds = (
        as_floats(
            [
                x
                for item, size in zip(comparisons, sizes, strict=True)
                for x in item.issued[row][:size]
            ]
        )
        for row in range(len(comparisons[0].issued))
    )
    rows = [np.ones(len(actual)), ~np.isnan(scale)]
    for error in (point - actual, naive - actual):
        rows += np.abs(error), error * error, error, np.nan_to_num(np.abs(error) / scale)
    leeway = 1e-9 * np.abs(actual)  # So that rounding does not fail an interval of no width.
    for lower, upper in zip(bounds[::2], bounds[1::2], strict=True):
        rows += ~np.isnan(lower), (lower <= actual + leeway) & (actual - leeway <= upper)
    kept = ~np.isnan(actual + point)
    return as_floats(rows)[:, kept], owners[kept], steps[kept]
