"""The distribution of the sum over the horizon."""

import numpy as np
from scipy.special import ndtri

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Distribution
from app.forecasting.models.base import Prediction

MOST_PATHS, FEWEST_PATHS, SIMULATED_NUMBERS = 2_000, 200, 1_000_000


def total_quantiles(prediction: Prediction, future: Distribution, scores: Floats) -> Floats:
    """The sum's quantiles at normal `scores`.

    Paths keep each step's own distribution, and are tied together as the model ties its errors
    (a Gaussian copula). The draws are stratified along the direction that moves the sum, so for a
    linear model with normal errors the result is exact.
    """
    horizon = len(prediction.impulse)
    count = min(max(SIMULATED_NUMBERS // horizon, FEWEST_PATHS), MOST_PATHS)
    impulse = np.nan_to_num(prediction.impulse).clip(-1e100, 1e100)
    own = 1 / np.sqrt(np.cumsum(impulse * impulse))
    low, high = future.at(np.array([[-2.0], [2.0]]))
    if not np.isfinite(spread := high - low).all():
        return np.full(len(scores), np.nan)
    spread = spread / spread.max() if spread.any() else np.ones(horizon)
    direction = _carry((spread * own)[::-1], impulse)[::-1]
    size = np.linalg.norm(direction)
    stretch = prediction.cohesion() * spread.sum() / size if prediction.cohesion else 1.0
    strata = ndtri((np.arange(count) + 0.5) / count)
    shocks = np.random.default_rng(0).standard_normal((count, horizon))
    shocks += np.outer(stretch * strata - shocks @ direction / size, direction / size)
    paths = _carry(shocks, impulse) * own
    totals = np.sort(future.at(paths).sum(axis=1))
    return np.asarray(np.interp(scores, strata, totals))


def _carry(shocks: Floats, impulse: Floats) -> Floats:
    """Each row's shocks, carried over to the later steps."""
    size = 2 * len(impulse)
    product = np.fft.rfft(shocks, size) * np.fft.rfft(impulse, size)
    return np.fft.irfft(product, size)[..., : len(impulse)]
