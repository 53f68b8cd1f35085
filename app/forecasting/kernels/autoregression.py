"""Linear recursions: an autoregression with any lags, a smoothed mean, autocorrelations."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.jit import brief, in_place, inner, kernel, reordered
from app.forecasting.kernels.linear import add_scaled, copy_into, dot, root_mean_square

LATEST_ERRORS = 30_000
LONG_GAP = 3  # Times the mean distance between values.
BLOCK = 1_000  # Points that stay in the processor's nearest cache.


@kernel
def autoregress(
    values: Floats, lags: Integers, weights: Floats, terms: Floats
) -> tuple[Floats, Floats, Floats]:
    """The predictions terms[t] + Σ weights·yₜ₋ₗₐ, their variances over sigma², and ψ weights.

    A prediction stands in for an unknown y, and is revised by the first value after the gap.
    """
    start, length = lags.max() if len(lags) else 0, len(terms)
    filled, expected, variances = np.full(length, np.nan), terms.copy(), np.ones(length)
    copy_into(filled, bridge_gaps(values))
    impulse = impulse_response(lags, weights, _longest_gap(values) + length - len(values) + 1)
    first, missed, variance = min(start, length), 0, 1.0
    for t in range(first):
        expected[t] = np.nan
    while first < length:
        last, end = first, first if missed else min(len(values), length - 1, first + BLOCK)
        while last < end and not np.isnan(values[last]):  # These need none of each other.
            last += 1
        _add_lags(filled, lags, weights, expected, first, last + 1)
        variances[last], first = variance, last + 1
        if last >= len(values) or np.isnan(values[last]):
            filled[last], missed = expected[last], missed + 1
            variance += impulse[missed] ** 2
            continue
        for back in range(1, 1 + (min(missed, start) if variance < 1e100 else 0)):
            covariance = dot(impulse[back : missed + 1], impulse)
            filled[last - back] += (values[last] - expected[last]) * covariance / variance
        missed, variance = 0, 1.0
    return expected, variances, impulse[: length - len(values)]


@in_place
def _longest_gap(values: Floats) -> int:
    longest = run = 0
    for value in values:
        run = run + 1 if np.isnan(value) else 0
        longest = max(longest, run)
    return longest


@kernel
def impulse_response(lags: Integers, weights: Floats, length: int) -> Floats:
    start = lags.max() if len(lags) else 0
    response = np.zeros(start + length)
    response[start] = 1.0
    for t in range(start + 1, len(response)):
        _add_lags(response, lags, weights, response, t, t + 1)
    return response[start:]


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


@inner
def one_step_errors(values: Floats, fitted: Floats) -> Floats:
    """NaN after an unusually long gap, where the error is one of many steps."""
    errors, count, missed = np.empty(len(values)), 0, 0
    for value in values:
        count += not np.isnan(value)
    for t in range(len(values)):
        errors[t] = values[t] - fitted[t] if missed * count <= LONG_GAP * len(values) else np.nan
        missed = missed + 1 if np.isnan(values[t]) else 0
    return errors


@inner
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
