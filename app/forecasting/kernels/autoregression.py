"""Linear recursions: an autoregression with any lags, a smoothed mean, autocorrelations."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.jit import brief, kernel
from app.forecasting.kernels.linear import dot, root_mean_square

LATEST_ERRORS = 30_000


@kernel
def autoregress(values: Floats, lags: Integers, weights: Floats, terms: Floats) -> Floats:
    """The predictions terms[t] + Σ weights·yₜ₋ₗₐ, with predictions standing in for unknown y."""
    start, length = lags.max() if len(lags) else 0, len(terms)
    filled, expected, bridged = np.empty(length), np.full(length, np.nan), bridge_gaps(values)
    for t in range(length):
        if t >= start:
            total = terms[t]
            for j in range(len(lags)):
                total += weights[j] * filled[np.uint64(t - lags[j])]
            expected[t] = total
        is_known = t < len(values) and (t < start or not np.isnan(values[t]))
        filled[t] = bridged[t] if is_known else expected[t]
    return expected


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
