"""Scoring issued forecasts against the actuals that came later, many at a time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.evaluation.scores import (
    POINT_SUMS,
    Errors,
    Scores,
    errors_of,
    score_sums,
    scores_of,
)
from app.forecasting.kernels.criteria import (
    COUNT,
    LEVEL_COLUMNS,
    naive_error,
)
from app.forecasting.models.history import History
from app.forecasting.models.naive import RandomWalk
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import Times, parse_times


class Score(Scores):
    seasonal_naive: Annotated[Errors, Field(description="Its errors on the same points.")]


class Comparison(NamedTuple):
    """One issued forecast beside what happened."""

    owner: int  # The index of its series.
    actual: Floats  # As far as it has come. NaN where there is nothing to score.
    naive: Floats
    scale: float
    quantiles: list[list[float | None]]  # The point forecast, then each level's two bounds.


class Tally:
    """The sums of the errors of some series' forecasts, by series and by step.

    A row holds the `score_sums` of the forecasts, then those of the seasonal naive.
    """

    def __init__(self, series: Sequence[Series], levels: Sequence[float], horizon: int) -> None:
        width = 2 * POINT_SUMS + LEVEL_COLUMNS * len(levels)
        self.by_series, self.by_step = np.zeros((len(series), width)), np.zeros((horizon, width))
        self.series, self._levels = series, levels
        self._steps_counted: dict[tuple[int, int], int] = {}  # By series and origin.

    def add_run(
        self, results: Iterable[tuple[int, int, Mapping[str, Any]]], budget: Budget
    ) -> None:
        """Each result is a series' index, the length that was forecast from, and the result.

        Add the latest run first: for one origin and step, only the first forecast added counts.
        """
        compared = (self._compare(*result, budget) for result in results)
        if not (comparisons := [item for item in compared if item]):
            return
        sizes = [len(item.actual) for item in comparisons]
        indices = np.repeat([item.owner for item in comparisons], sizes)
        steps = np.arange(len(indices)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        scales = np.repeat([item.scale for item in comparisons], sizes)
        actual = np.concatenate([item.actual for item in comparisons])
        naive = np.concatenate([item.naive for item in comparisons])[np.newaxis]
        rows = zip(*(item.quantiles for item in comparisons), strict=True)
        issued, levels = as_floats([list(chain(*row)) for row in rows]), as_floats(self._levels)
        for sums, groups in ((self.by_series, indices), (self.by_step, steps)):
            ours, theirs = np.hsplit(sums, [-POINT_SUMS])
            ours += score_sums(actual, issued, scales, levels, groups, len(sums))
            theirs += score_sums(actual, naive, scales, levels[:0], groups, len(sums))

    def _compare(
        self, index: int, length: int, result: Mapping[str, Any], budget: Budget
    ) -> Comparison | None:
        series = self.series[index]
        forecast, values = result["forecast"], series.values
        origin, horizon = _origin(series, forecast["timestamps"], length), len(forecast["point"])
        if origin is None:
            return None
        first = max(self._steps_counted.get((index, origin), 0), -origin)
        if first >= (end := min(horizon, len(values) - origin)):
            return None
        self._steps_counted[index, origin] = end
        actual = values[origin + first : origin + end]
        if first:
            actual = np.concatenate([np.full(first, np.nan), actual])
        seasons = result["model"]["season_length"]  # Release 0.1.0 listed all, and no `mase_lag`.
        season = result["metrics"].get("mase_lag") or round(min(seasons, default=1))
        past = values[: max(origin, 0)]
        naive = _seasonal_naive(past, season, end, budget)
        intervals = {interval["level"]: interval for interval in forecast["intervals"]}
        quantiles = [forecast["point"][:end]] + [
            intervals[level][side][:end] if level in intervals else [None] * end
            for level in self._levels
            for side in ("lower", "upper")
        ]
        return Comparison(index, actual, naive, naive_error(past, season), quantiles)


def score_of(sums: Floats, levels: Sequence[float]) -> Score:
    """`sums` is a row of a tally, or the total of several."""
    ours, theirs = sums[:-POINT_SUMS], sums[-POINT_SUMS:]
    return {**scores_of(ours, levels), "seasonal_naive": errors_of(theirs)}


def worst_first(by_series: Floats) -> list[int]:
    """The rows that have a score, by falling MASE and then MAE."""

    def badness(row: int) -> tuple[float, float]:
        errors = errors_of(by_series[row])
        return 0.0 if math.isnan(errors["mase"]) else errors["mase"], errors["mae"]

    return sorted(np.flatnonzero(by_series[:, COUNT]).tolist(), key=badness, reverse=True)


def _origin(series: Series, timestamps: Sequence[str] | None, length: int) -> int | None:
    """Where a forecast starts in a series, which may since have been replaced or extended back."""
    if series.timeline and timestamps:
        return _position(series.timeline, tuple(timestamps[:2]))
    return None if series.timeline or timestamps else length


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
