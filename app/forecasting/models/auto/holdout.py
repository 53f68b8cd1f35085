"""How the members would have forecast the latest part of the history, and their weights by that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.combination import MemberForecasts, weights_from
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.member import Member, Scale, Views, forecast_members
from app.forecasting.models.history import History
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons

MOST_ORIGINS, FEWEST_ORIGINS = 6, 3
SHARPNESS = 3.0  # A weight is the member's hold-out error to the power of minus this.
# Repairs, effects and most coefficients have seen the hold-out, so its errors are too small.
OPTIMISM = 1.15


class Holdout(NamedTuple):
    actual: Floats  # By origin, the latest first, and step. On the combination's scale.
    forecasts: list[MemberForecasts]  # By origin.

    def weights(self, steps: int) -> Floats:
        """By the errors over the first `steps`. Later origins count more."""
        centres = np.array([row.centres for row in self.forecasts])
        errors = np.nansum(np.abs(centres - self.actual[:, np.newaxis])[..., :steps], axis=2)
        recency = np.exp(-np.arange(len(errors)) / MOST_ORIGINS)
        return weights_from(recency @ errors, SHARPNESS, 1.0)

    def error_ratio(self, combination: Combination) -> float:
        """The combination's errors over those that it expected. Near steps count more."""
        weights = combination.weights
        pooled = np.array([combination.pool(row, weights) for row in self.forecasts])
        misses, deviations = np.abs(self.actual - pooled[:, 0]), pooled[:, 1]
        nearness = 1 / np.maximum(np.arange(misses.shape[1]), combination.early_steps)
        is_known = ~np.isnan(misses + deviations)
        missed, expected = ((part * nearness)[is_known].sum() for part in (misses, deviations))
        return (
            float(OPTIMISM * MEAN_TO_DEVIATION * missed / expected) if missed and expected else 1.0
        )


def holdout_origins(history: History, steps: int) -> list[int]:
    """The latest first, half a hold-out apart."""
    # Each origin follows a value, since a forecast from deep in a gap says little about the next.
    after_values, seasons = np.flatnonzero(~np.isnan(history.values)) + 1, history.seasons
    last = len(after_values) - 1 - steps
    origins = [int(after_values[max(last - i * steps // 2, 0)]) for i in range(MOST_ORIGINS)]
    # Estimates from too few cycles are poor, but judging them by their own points would be worse.
    sound = sum(usable_seasons(seasons, history.values[:at]) == seasons for at in origins)
    return origins[: max(sound, FEWEST_ORIGINS)]


def hold_out(
    members: Sequence[Member], views: Views, scale: Scale, origins: list[int], steps: int
) -> Holdout:
    """The `members` must have been fitted to the history before the earliest origin."""
    latest = forecast_members(members, heads(views, origins[0]), scale, steps)
    earlier = [
        forecast_members(members, heads(views, at), scale, steps, latest.correlations)
        for at in origins[1:]
    ]
    actual = np.array([views[1].values[at : at + steps] for at in origins])
    return Holdout(actual, [latest, *earlier])


def heads(views: Views, length: int) -> Views:
    return views[0].head(length), views[1].head(length)
