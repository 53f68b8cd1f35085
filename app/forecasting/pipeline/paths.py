"""Sample paths of a prediction, and what follows from them: sums and first crossings.

Each step keeps its own distribution, and the steps are tied together as the model ties its errors
(a Gaussian copula). A longer horizon continues the same paths.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.distributions import Distribution
from app.forecasting.models.prediction import Prediction

SIMULATED_PATHS = 1_000
_BLOCK = 125  # Paths are drawn so many at a time, which bounds the memory of a long horizon.
# Paths that keep to one extreme score, so that sums have quantiles beyond the simulated ones.
_EXTREMES = np.outer([-1, 1], [3.5, 4, 5, 6, 8.5]).reshape(-1, 1)
_GRID = np.linspace(-4, 4, 9)
_SLOPE_WEIGHTS = _GRID * np.exp(-(_GRID**2) / 2) / (_GRID**2 @ np.exp(-(_GRID**2) / 2))


def sample_paths(prediction: Prediction, future: Distribution, count: int, seed: int = 0) -> Floats:
    """A row for each path."""
    blocks = _normal_scores(_impulse(prediction), count, seed)
    return np.concatenate([future.at(scores) for scores in blocks])


def crossing_probabilities(
    prediction: Prediction, future: Distribution, threshold: float, *, is_above: bool
) -> Floats:
    """For each step, the chance that the threshold was passed at that step or an earlier one."""
    crossed = np.zeros(len(prediction.impulse))
    for scores in _mirrored_scores(_impulse(prediction)):
        excess = (future.at(scores) - threshold) * (1 if is_above else -1)
        crossed += (np.maximum.accumulate(np.sign(excess), axis=1).clip(min=0)).sum(axis=0)
    return crossed / SIMULATED_PATHS


def sum_quantiles(
    prediction: Prediction, future: Distribution, starts: Integers, ends: Integers, scores: Floats
) -> Floats:
    """The quantiles of the sum over each range of steps: a row for each of the normal `scores`.

    The same paths also give the sum's linear approximation, which is normal with a known variance.
    A quantile is read off at the rank where that approximation has its exact quantile (a control
    variate). This removes most of the simulation's error, and all of it for a linear model.
    """
    impulse = _impulse(prediction)
    slopes = _SLOPE_WEIGHTS @ (future.at(_GRID[:, np.newaxis]) - future.median())
    slopes /= np.abs(slopes[np.isfinite(slopes)]).max(initial=0) or 1
    sums, linear = np.empty((2, len(ends), SIMULATED_PATHS + len(_EXTREMES)))
    done = 0
    for block in chain(_mirrored_scores(impulse), [_EXTREMES]):
        columns = slice(done, done := done + len(block))
        sums[:, columns] = range_sums(future.at(block), starts, ends).T
        linear[:, columns] = range_sums(block * slopes, starts, ends).T
    sums *= _towards_mean(sums[:, :SIMULATED_PATHS], range_sums(future.mean(), starts, ends))
    sums.sort()
    linear.sort()
    deviations = _sum_deviations(slopes / _step_deviations(impulse), impulse, starts, ends)
    rows = zip(deviations, linear, sums, strict=True)
    quantiles = np.array([np.interp(scores[:, 0] * size, x, y) for size, x, y in rows]).T
    return np.ascontiguousarray(
        np.where(ends - starts == 1, future.at(scores)[:, starts], quantiles)
    )


def _towards_mean(sums: Floats, means: Floats) -> Floats:
    """For each row of sums that are never negative, the factor that brings them to their mean.

    Wide tails would otherwise raise a long sum, though width is not demand. A gap that the
    simulation's own error explains is left alone.
    """
    with np.errstate(over="ignore"):  # An infinite error explains any gap.
        drawn, error = sums.mean(axis=1), sums.std(axis=1) / np.sqrt(sums.shape[1])
    gaps = means - drawn
    gaps -= gaps.clip(-2 * error, 2 * error)
    is_scalable = (sums.min(axis=1) >= 0) & (drawn > 0) & np.isfinite(gaps)
    return np.asarray(1 + np.divide(gaps, drawn, out=np.zeros(len(gaps)), where=is_scalable))[
        :, np.newaxis
    ]


def range_sums(steps: Floats, starts: Integers, ends: Integers) -> Floats:
    """The sums along the last axis, from each start up to but not including its end."""
    running = np.zeros((*steps.shape[:-1], steps.shape[-1] + 1))
    np.cumsum(steps, axis=-1, out=running[..., 1:])
    return running[..., ends] - running[..., starts]


def _sum_deviations(weights: Floats, impulse: Floats, starts: Integers, ends: Integers) -> Floats:
    """The standard deviation of each range's weighted sum of unit shocks, carried by `impulse`."""
    deviations, loadings = [], np.zeros(len(impulse))
    last_start = done = -1
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        if start != last_start:  # Otherwise the range only extends the one before.
            loadings[:], last_start, done = 0, start, start
        loadings[:end] += np.convolve(weights[done:end][::-1], impulse[:end])[:end][::-1]
        deviations.append(np.sqrt(loadings @ loadings))
        done = end
    return np.array(deviations)


def _mirrored_scores(impulse: Floats) -> Iterator[Floats]:
    """Each path and its mirror image, which halves the cost and cancels any lean to one side."""
    for scores in _normal_scores(impulse, SIMULATED_PATHS // 2, seed=0):
        yield np.concatenate([scores, -scores])


def _normal_scores(impulse: Floats, count: int, seed: int) -> Iterator[Floats]:
    """Blocks of paths whose steps are standard normal, and correlated as `impulse` says."""
    horizon = len(impulse)
    size = 1 << (2 * horizon - 1).bit_length()
    response, deviations = np.fft.rfft(impulse, size), _step_deviations(impulse)
    for first in range(0, count, _BLOCK):
        # Drawn step by step, so that a longer horizon begins with the same shocks.
        shocks = np.random.default_rng([seed, first]).standard_normal((horizon, _BLOCK))
        spectra = np.fft.rfft(shocks.T[: count - first], size) * response
        yield np.fft.irfft(spectra, size)[:, :horizon] / deviations


def _step_deviations(impulse: Floats) -> Floats:
    return np.sqrt(np.cumsum(impulse * impulse))


def _impulse(prediction: Prediction) -> Floats:
    """How an error carries over to each later step, from 1 at its own."""
    impulse = prediction.impulse
    if prediction.sum_variances and (variances := prediction.sum_variances())[0] > 0:
        # Each further step adds the square of the impulse summed so far to the sum's variance.
        added = np.diff(variances / variances[0], prepend=0)
        impulse = np.diff(np.sqrt(np.maximum(added, 0)), prepend=0)
    # Past this, the Fourier transform's rounding would swamp the early steps.
    return np.nan_to_num(impulse).clip(-1e9, 1e9)
