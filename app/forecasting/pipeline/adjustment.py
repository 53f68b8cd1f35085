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
    mean: Floats  # The reconciled mean of each step,
    shift: Floats  # and how far that lies above the model's own.
    floor: float = -math.inf
    ceiling: float = math.inf

    def moved(self, quantiles: Floats, own_mean: Floats, rmse: float) -> Floats:
        """The quantiles of a forecast that had `own_mean` and this one-step error.

        They move as far as the mean does. Near the floor they are scaled instead, so that demand
        which is often zero still is.
        """
        mean, floor = self.mean, self.floor
        moved = quantiles - own_mean + mean
        if (is_near := np.minimum(own_mean, mean) - floor <= _NEAR_FLOOR * rmse).any():
            is_near &= (own_mean > floor) & (mean >= floor)
            ratio = np.where(is_near, mean - floor, 0) / np.where(is_near, own_mean - floor, 1)
            moved = np.where(is_near, floor + (quantiles - floor) * ratio, moved)
        # A group's mean is its series' sum, even where that lies beyond its own bounds.
        moved = np.maximum(moved, np.minimum(floor, mean))
        return np.asarray(np.minimum(moved, np.maximum(self.ceiling, mean)))

    def apply(self, result: Result) -> None:
        """Adjust, in place, a result that has a forecast with intervals and no other part."""
        forecast = result["forecast"]
        intervals, own_mean = forecast["intervals"], as_floats(forecast["mean"])
        rows = [forecast["point"], *(i[side] for i in intervals for side in ("lower", "upper"))]
        rmse = float(as_floats(result["metrics"]["rmse"]))
        forecast["point"], *bounds = self.moved(as_floats(rows), own_mean, rmse)
        for interval, lower, upper in zip(intervals, bounds[::2], bounds[1::2], strict=True):
            interval["lower"], interval["upper"] = lower, upper
        forecast["mean"], result["adjustment"] = self.mean, self.shift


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
        return self.adjustment.mean
