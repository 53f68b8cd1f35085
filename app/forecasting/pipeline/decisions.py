"""What a planner decides from: quantiles, sums over lead times and periods, and crossings."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.distributions import Distribution
from app.forecasting.models.prediction import Prediction
from app.forecasting.pipeline.paths import (
    crossing_probabilities,
    range_sums,
    sample_paths,
    sum_quantiles,
)
from app.forecasting.preprocessing.gaps import with_gaps_estimated
from app.forecasting.results import Aggregate, Crossing, Forecast, Notice, Total, notice
from app.forecasting.series.periods import periods_ahead
from app.forecasting.series.series import Series


@lru_cache(maxsize=64)
def normal_scores(levels: tuple[float, ...], quantiles: tuple[float, ...] = ()) -> Floats:
    """A column: the lower and the upper score of each level in turn, then each quantile's."""
    score = NormalDist().inv_cdf
    bounds = [side * score((100 - level) / 200) for level in levels for side in (1, -1)]
    return np.array([*bounds, *map(score, quantiles)]).reshape(-1, 1)


@dataclass(frozen=True, slots=True)
class Decisions:
    """One series' future, summed up in each of the ways that a caller can ask for."""

    series: Series
    prediction: Prediction
    future: Distribution  # In the series' own units.
    horizon: int
    levels: tuple[float, ...]
    quantiles: tuple[float, ...]

    def forecast(self) -> Forecast:
        rows = self.future.at(normal_scores(self.levels, self.quantiles))
        return self._forecast(self._timestamps(), self.future.median(), self.future.mean(), rows)

    def cumulative(self) -> Forecast:
        ends = np.arange(1, self.horizon + 1)
        return self._sums(self._timestamps(), np.zeros_like(ends), ends)

    def total(self) -> Total:
        sums = self._sums(None, np.array([0]), np.array([self.horizon]))
        total: Total = {
            "point": sums["point"].item(),
            "mean": sums["mean"].item(),
            "intervals": [
                {"level": i["level"], "lower": i["lower"].item(), "upper": i["upper"].item()}
                for i in sums["intervals"]
            ],
        }
        if self.quantiles:
            total["quantiles"] = [
                {"quantile": q["quantile"], "value": q["values"].item()} for q in sums["quantiles"]
            ]
        return total

    def aggregate(self, frequency: str) -> tuple[Aggregate, list[Notice]]:
        """The sum over each calendar period, and a warning if the one under way has gaps."""
        periods = periods_ahead(self.series, self.horizon, frequency)
        first = len(self.series.values) - periods.elapsed
        actual, so_far = np.zeros((2, len(periods.starts)))
        actual[0] = np.nansum(self.series.values[first:])
        so_far[0], warnings = actual[0], []
        if gaps := np.isnan(self.series.values[first:]).sum():
            so_far[0] = with_gaps_estimated(self.series)[first:].sum()
            message = (
                f"The period {periods.timestamps[0]} lacks {gaps} values so far. They were "
                "estimated for its sum, and are not in `actual`."
            )
            warnings.append(notice("period_gaps", message))
        sums = self._sums(periods.timestamps, periods.starts, periods.ends, so_far)
        complete = [True] * (len(actual) - 1) + [periods.is_last_complete]
        return {**sums, "actual": actual, "complete": complete}, warnings

    def crossing(self, threshold: float, *, is_above: bool) -> Crossing:
        chances = crossing_probabilities(self.prediction, self.future, threshold, is_above=is_above)
        times = self._timestamps() or range(1, self.horizon + 1)

        def time_of(chance: float) -> str | int | None:
            return times[int((chances >= chance).argmax())] if (chances >= chance).any() else None

        return {
            "threshold": threshold,
            "direction": "above" if is_above else "below",
            "probability": chances,
            "earliest": time_of(0.05),
            "likely": time_of(0.5),
            "latest": time_of(0.95),
        }

    def paths(self, count: int) -> list[Floats]:
        # With one seed for all, the paths of different series would rise and fall together.
        seed = zlib.crc32(self.series.id.encode())
        return list(np.ascontiguousarray(sample_paths(self.prediction, self.future, count, seed)))

    def _timestamps(self) -> tuple[str, ...] | None:
        return self.series.timestamps(len(self.series.values), self.horizon)

    def _sums(
        self,
        timestamps: tuple[str, ...] | None,
        starts: Integers,
        ends: Integers,
        known: Floats | float = 0.0,
    ) -> Forecast:
        """The sums over ranges of steps, each on top of what is `known` already."""
        scores = normal_scores(self.levels, (*self.quantiles, 0.5))
        rows = sum_quantiles(self.prediction, self.future, starts, ends, scores) + known
        medians, mean = (
            range_sums(steps, starts, ends) + known
            for steps in (self.future.median(), self.future.mean())
        )
        # A model whose spread is unknown still has its medians to go by.
        point = np.where(np.isnan(rows[-1]), medians, rows[-1])
        return self._forecast(timestamps, point, mean, rows)

    def _forecast(
        self, timestamps: tuple[str, ...] | None, point: Floats, mean: Floats, rows: Floats
    ) -> Forecast:
        """`rows` are the quantiles at the `normal_scores` of the levels and quantiles."""
        forecast: Forecast = {
            "timestamps": timestamps,
            "point": point,
            "mean": mean,
            "intervals": [
                {"level": level, "lower": rows[2 * i], "upper": rows[2 * i + 1]}
                for i, level in enumerate(self.levels)
            ],
        }
        if self.quantiles:
            forecast["quantiles"] = [
                {"quantile": quantile, "values": point if quantile == 0.5 else rows[row]}
                for row, quantile in enumerate(self.quantiles, 2 * len(self.levels))
            ]
        return forecast
