"""Linear recursions: an autoregression with any lags, a smoothed mean, autocorrelations."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.jit import brief, kernel, reordered
from app.forecasting.kernels.linear import add_scaled, copy_into, dot, root_mean_square

LATEST_ERRORS = 30_000
BLOCK = 1_000  # Points that stay in the processor's nearest cache.


@kernel
def autoregress(values: Floats, lags: Integers, weights: Floats, terms: Floats) -> Floats:
    """The predictions terms[t] + Σ weights·yₜ₋ₗₐ, with predictions standing in for unknown y."""
    start, length = lags.max() if len(lags) else 0, len(terms)
    filled, expected = np.zeros(length), terms.copy()
    copy_into(filled, bridge_gaps(values))
    first = min(start, length)
    for t in range(first):
        expected[t] = np.nan
        filled[t] = filled[t] if t < len(values) else np.nan
    while first < length:
        last = first  # The next unknown value. Predictions up to it need none of each other.
        while last < min(len(values), length - 1, first + BLOCK) and not np.isnan(values[last]):
            last += 1
        _add_lags(filled, lags, weights, expected, first, last + 1)
        if last >= len(values) or np.isnan(values[last]):
            filled[last] = expected[last]
        first = last + 1
    return expected


@reordered
def _add_lags(
    values: Floats, lags: Integers, weights: Floats, out: Floats, first: int, end: int
) -> None:
    if end - first > 8:  # Long enough for SIMD along time.
        for j in range(len(lags)):
            add_scaled(out[first:end], weights[j], values[first - lags[j] :])
        return
    for t in range(first, end):
        total = out[t]
        for j in range(len(lags)):
            total += weights[j] * values[np.uint64(t - lags[j])]
        out[t] = total


@brief
def smooth_mean(values: Floats, rate: float) -> Floats:
    """The mean before each value and after the last: a running one that forgets at `rate`."""
    means, count = np.full(len(values) + 1, np.nan), 0
    for t in range(len(values)):
        means[t + 1] = means[t]
        if not np.isnan(values[t]):
            count += 1
            previous = means[t] if count > 1 else values[t]
            means[t + 1] = previous + max(rate, 1 / count) * (values[t] - previous)
    return means


@brief
def autocorrelations(errors: Floats, count: int) -> Floats:
    """About zero, at up to `count` lags, of the latest errors. A gap counts as no error."""
    scaled, size = errors[-LATEST_ERRORS:].copy(), root_mean_square(errors[-LATEST_ERRORS:])
    for t in range(len(scaled)):
        scaled[t] = scaled[t] / size if abs(scaled[t]) > 0 else 0.0
    correlations = np.zeros(min(count, len(scaled)))
    for lag in range(len(correlations)):
        correlations[lag] = dot(scaled[lag:], scaled) / len(scaled) if lag else 1.0
    return correlations


@brief
def correlated_variances(weights: Floats, correlations: Floats) -> Floats:
    """For each k, the variance of the first k `weights` times errors with these correlations."""
    count, total = len(weights), 0.0
    backwards, variances = weights[::-1].copy(), np.empty(count)
    for k in range(count):
        overlap = dot(backwards[count - 1 - k :][: len(correlations)], correlations)
        total += weights[k] * (2 * overlap - weights[k])
        variances[k] = total
    return variances
