"""Moving a forecast to the mean that reconciliation gave it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, as_floats
from app.forecasting.distributions import Distribution
from app.forecasting.results import Result

_NEAR_FLOOR = 3.0  # In one-step errors.


class Adjustment(NamedTuple):
    shift: Floats  # What is added to each step's mean.
    floor: float = -math.inf
    ceiling: float = math.inf

    def moved_mean(self, mean: Floats) -> Floats:
        target = mean + self.shift
        bounded = np.minimum(np.maximum(target, self.floor), self.ceiling)
        # Rounding must not cross a bound. But a group's mean is its series' sum, wherever that is.
        return np.where(np.abs(bounded - target) <= 1e-12 * np.abs(mean), bounded, target)

    def moved(self, quantiles: Floats, mean: Floats, rmse: float) -> Floats:
        """The quantiles of a forecast that had this `mean` and this one-step error.

        They move as far as the mean does. Near the floor they are scaled instead, so that demand
        which is often zero still is.
        """
        target, floor = mean + self.shift, self.floor
        moved = quantiles + self.shift
        if (lowest := np.minimum(mean, target)).min() - floor <= _NEAR_FLOOR * rmse:
            is_near = (lowest - floor <= _NEAR_FLOOR * rmse) & (mean > floor) & (target >= floor)
            ratio = np.where(is_near, target - floor, 0) / np.where(is_near, mean - floor, 1)
            moved = np.where(is_near, floor + (quantiles - floor) * ratio, moved)
        moved = np.maximum(moved, np.minimum(floor, target))
        return np.asarray(np.minimum(moved, np.maximum(self.ceiling, target)))

    def apply(self, result: Result) -> None:
        """Adjust, in place, a result that has a forecast with intervals and no other part."""
        forecast = result["forecast"]
        intervals, mean = forecast["intervals"], as_floats(forecast["mean"])
        rows = [forecast["point"], *(i[side] for i in intervals for side in ("lower", "upper"))]
        rmse = float(as_floats(result["metrics"]["rmse"]))
        forecast["point"], *bounds = self.moved(as_floats(rows), mean, rmse)
        for interval, lower, upper in zip(intervals, bounds[::2], bounds[1::2], strict=True):
            interval["lower"], interval["upper"] = lower, upper
        forecast["mean"], result["adjustment"] = self.moved_mean(mean), self.shift


@dataclass(frozen=True, slots=True)
class Adjusted(Distribution):
    inner: Distribution
    inner_mean: Floats
    rmse: float
    adjustment: Adjustment

    def median(self) -> Floats:
        return self.adjustment.moved(self.inner.median(), self.inner_mean, self.rmse)

    def at(self, scores: Floats) -> Floats:
        return self.adjustment.moved(self.inner.at(scores), self.inner_mean, self.rmse)

    def mean(self) -> Floats:
        return self.adjustment.moved_mean(self.inner_mean)
