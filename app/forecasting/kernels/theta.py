"""The dynamic optimised Theta model (Fiorucci, Pellegrini, Louzada, Petropoulos, Koehler 2016)."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels import lanes
from app.forecasting.kernels.differencing import bridge_gaps, difference, integration_weights
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.lanes import LaneArray, Lanes, add_log, lane, splat
from app.forecasting.kernels.linear import dot, root_mean_square
from app.forecasting.kernels.optimiser import errors_of, minimise
from app.forecasting.kernels.smoothing import deviation_after, error_factor, split_error

# A model's numbers. The trend's weight is 1 − 1/θ.
LEVEL, ALPHA, WEIGHT = 0, 1, 2
SETTLING_POINTS = 2  # Until then there is no line through the past, so errors do not count.


class Theta(NamedTuple):
    values: Floats
    paths: Floats


@in_place
def _smooth(values: Floats, numbers: LaneArray, out: LaneArray, paths: Floats) -> Lanes:
    """Simple smoothing, plus a share of the least-squares line through the points so far.

    Writes the standardised errors to `out`, and returns their factor. The rows of `paths` get
    lane 0's predictions and relative variances.
    """
    level, alpha, weight = numbers[LEVEL], numbers[ALPHA], numbers[WEIGHT]
    decay, per_alpha, product, count = splat(1.0), 1.0 / alpha, splat(1.0), 0
    mean = intercept = slope = doubt = log_total = splat(0.0)
    for t in range(len(out)):
        ramp = (1.0 - decay * (1.0 - alpha)) * per_alpha
        expected, out[t] = level + weight * (decay * intercept + ramp * slope), splat(0.0)
        paths[0, t], paths[1, t] = lane(expected, 0), 1 + lane(doubt, 0)
        if t < len(values) and not np.isnan(values[t]):
            value, deviation = splat(values[t]), deviation_after(doubt)
            if t >= SETTLING_POINTS:
                out[t], count = (value - expected) / deviation, count + 1
                log_total, product = add_log(log_total, product, deviation)
            moved, _, doubt = split_error(value - expected, doubt, alpha)
            level += moved
        else:
            value, doubt = expected, doubt + alpha * alpha
        level += alpha * (value - level)
        if t:
            slope = ((t - 1) * slope + (value - mean) * (6 / (t + 1))) * (1 / (t + 2))
        mean += (value - mean) * (1 / (t + 1))
        intercept = mean - slope * ((t + 2) / 2)
        # Left to dwindle, the decay would reach the subnormal numbers, which are slow.
        decay = lanes.maximum(decay * (1.0 - alpha), 1e-100)
    return error_factor(log_total, product, count)


@errors_of(Theta)
def _errors(problem: Theta, point: LaneArray, out: LaneArray) -> Lanes:
    return _smooth(problem.values, point, out, problem.paths)


@inner
def _adjust(values: Floats, indices: Floats, multiplicative: bool, offset: float) -> Floats:
    adjusted = np.empty(len(values))
    for t in range(len(values)):
        index = indices[t % len(indices)]
        adjusted[t] = (values[t] / index if multiplicative else values[t] - index) - offset
    return adjusted


@kernel
def estimate(
    values: Floats, indices: Floats, multiplicative: bool, start: Floats, deadline: Floats
) -> tuple[Floats, float]:
    """The numbers with the least squared error, and the offset that starts the values at zero."""
    scaled = _adjust(values, indices, multiplicative, 0.0)
    bridged = bridge_gaps(scaled)
    scale = root_mean_square(difference(bridged, integration_weights(1, 0, 0))) or 1.0
    for t in range(len(values)):
        scaled[t] = (scaled[t] - bridged[0]) / scale
    problem = Theta(scaled, np.empty((2, len(values))))
    point = np.array([0.0, start[ALPHA], start[WEIGHT]])
    bounds = np.array([[-np.inf, 0.1, 0.0], [np.inf, 0.99, 1.0]])
    minimise(problem, point, bounds, len(values), 1e-3, deadline)
    point[LEVEL] *= scale
    return point, bridged[0]


@brief
def predict(
    values: Floats,
    indices: Floats,
    multiplicative: bool,
    offset: float,
    estimates: Floats,
    horizon: int,
) -> tuple[Floats, Floats, Floats]:
    """One-step predictions followed by forecasts, their variances over sigma², and ψ weights."""
    length, adjusted = len(values) + horizon, _adjust(values, indices, multiplicative, offset)
    paths = np.empty((2, length))
    _smooth(adjusted, lanes.from_floats(estimates), lanes.empty(length), paths)
    expected, variances = paths[0], paths[1]
    for t in range(length):
        index, level = indices[t % len(indices)], expected[t] + offset
        expected[t] = level * index if multiplicative else level + index
        variances[t] *= index**2 if multiplicative else 1.0
    impulse = np.full(horizon, estimates[ALPHA])
    for t in range(min(SETTLING_POINTS, len(values))):
        expected[t] = np.nan
    if horizon:
        impulse[0] = 1.0
    return expected, variances, impulse


@brief
def is_seasonal(values: Floats, season: int) -> bool:
    """The Theta method's test: an autocorrelation at the season that is significant at 90%."""
    centred, n = bridge_gaps(values), len(values)
    mean, size = centred.sum() / n, root_mean_square(centred)
    for t in range(n):
        centred[t] = (centred[t] - mean) / size
    variance, spread = dot(centred, centred), 1.0
    for lag in range(1, season):
        spread += 2 * (dot(centred[lag:], centred) / variance) ** 2
    return bool(abs(dot(centred[season:], centred) / variance) > 1.645 * np.sqrt(spread / n))
