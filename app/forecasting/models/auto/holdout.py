"""How the members would have forecast the latest part of the history, and their weights by that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.member import Member, MemberForecast, Scale
from app.forecasting.models.history import History
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons

MOST_ORIGINS, FEWEST_ORIGINS = 6, 3
FEWEST_JUDGED_POINTS, PLAINLY_WORSE = 48, 1.3
SHARPNESS = 3  # A weight is the member's hold-out error to the power of minus this.
FAILED = 1.6  # Times the best error. From here on, a weight falls much faster.
# Repairs, effects and most coefficients have seen the hold-out, so its errors are too small.
OPTIMISM = 1.15


def weights_from(errors: Floats, sharpness: float, margin: float = 1.0) -> Floats:
    """Members whose `errors` are within `margin` of the best count equally, and the others less."""
    errors = np.maximum(errors / (errors.max() or 1), 1e-9)
    ratios = errors.min() / errors
    weights = np.minimum(margin * ratios, 1) ** sharpness * np.minimum(FAILED * ratios, 1) ** 4
    return np.asarray(weights / weights.sum())


def weights_without_holdout(forecasts: Sequence[MemberForecast]) -> Floats:
    """For a series too short to hold a part out. Equal weights are hard to beat there.

    A linear model's error some steps ahead is its one-step errors carried forward, so the members
    are judged by those.
    """
    errors = np.array([one.errors for one in forecasts])
    errors = errors[:, ~np.isnan(errors.sum(axis=0))]
    if (count := errors.shape[1]) < FEWEST_JUDGED_POINTS:
        return np.full(len(forecasts), 1 / len(forecasts))
    carried = [
        np.convolve(row, one.impulse)[:count] for row, one in zip(errors, forecasts, strict=True)
    ]
    return weights_from(np.abs(carried).sum(axis=1), min(count / 12, 8), PLAINLY_WORSE)


class Holdout(NamedTuple):
    actual: Floats  # By origin, the latest first, and step. On the combination's scale.
    forecasts: list[list[MemberForecast]]  # By origin and member.

    def weights(self, steps: int) -> Floats:
        """By the errors over the first `steps`. Later origins count more."""
        centres = np.array([[one.centre for one in row] for row in self.forecasts])
        errors = np.nansum(np.abs(centres - self.actual[:, np.newaxis])[..., :steps], axis=2)
        return weights_from(np.exp(-np.arange(len(errors)) / MOST_ORIGINS) @ errors, SHARPNESS)

    def error_ratio(self, combination: Combination) -> float:
        """The combination's errors over those that it expected. Near steps count more."""
        pooled = np.array([combination.pool(row) for row in self.forecasts])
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
    members: Sequence[Member], history: History, scale: Scale, origins: list[int], steps: int
) -> Holdout:
    """The `members` must have been fitted to the history before the earliest origin."""
    scaled = scale.apply(history.values)
    latest = [member.forecast(history.head(origins[0]), scale, steps) for member in members]
    earlier = [
        [
            member.forecast(history.head(at), scale, steps, known.correlations)
            for member, known in zip(members, latest, strict=True)
        ]
        for at in origins[1:]
    ]
    return Holdout(np.array([scaled[at : at + steps] for at in origins]), [latest, *earlier])
