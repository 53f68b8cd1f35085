"""Sample paths of a prediction, and the distribution of their sum."""

import numpy as np
from scipy.special import ndtri

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Distribution
from app.forecasting.models.prediction import Prediction

MOST_PATHS, FEWEST_PATHS, SIMULATED_NUMBERS = 2_000, 200, 1_000_000


def sample_paths(prediction: Prediction, future: Distribution, count: int, seed: int = 0) -> Floats:
    """A row for each path.

    Each step keeps its own distribution, and the steps are tied together as the model ties its
    errors (a Gaussian copula). A longer horizon continues the same paths.
    """
    impulse = _impulse(prediction)
    shocks = np.random.default_rng(seed).standard_normal((len(impulse), count)).T
    return future.at(_carry(shocks, impulse) / np.sqrt(np.cumsum(impulse * impulse)))


def total_quantiles(prediction: Prediction, future: Distribution, scores: Floats) -> Floats:
    """The quantiles at normal `scores` of the sum over the horizon.

    The paths are stratified along the direction that moves the sum, so for a linear model with
    normal errors the result is exact.
    """
    impulse = _impulse(prediction)
    horizon = len(impulse)
    count = min(max(SIMULATED_NUMBERS // horizon, FEWEST_PATHS), MOST_PATHS)
    own = 1 / np.sqrt(np.cumsum(impulse * impulse))
    low, high = future.at(np.array([[-2.0], [2.0]]))
    if not np.isfinite(spread := high - low).all():
        return np.full(len(scores), np.nan)
    spread = spread / spread.max() if spread.any() else np.ones(horizon)
    direction = _carry((spread * own)[::-1], impulse)[::-1]
    direction /= np.linalg.norm(direction)
    strata = ndtri((np.arange(count) + 0.5) / count)
    shocks = np.random.default_rng(0).standard_normal((count, horizon))
    shocks += np.outer(strata - shocks @ direction, direction)
    totals = np.sort(future.at(_carry(shocks, impulse) * own).sum(axis=1))
    return np.asarray(np.interp(scores, strata, totals))


def _impulse(prediction: Prediction) -> Floats:
    """How an error carries over to each later step, from 1 at its own."""
    impulse = prediction.impulse
    if prediction.sum_variances and (variances := prediction.sum_variances())[0] > 0:
        # Each further step adds the square of the impulse summed so far to the sum's variance.
        added = np.diff(variances / variances[0], prepend=0)
        impulse = np.diff(np.sqrt(np.maximum(added, 0)), prepend=0)
    return np.nan_to_num(impulse).clip(-1e100, 1e100)


def _carry(shocks: Floats, impulse: Floats) -> Floats:
    """Each row's shocks, carried over to the later steps."""
    size = 2 * len(impulse)
    product = np.fft.rfft(shocks, size) * np.fft.rfft(impulse, size)
    return np.fft.irfft(product, size)[..., : len(impulse)]
