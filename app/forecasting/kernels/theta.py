"""The dynamic optimised Theta model (Fiorucci, Pellegrini, Louzada, Petropoulos, Koehler 2016)."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels import lanes
from app.forecasting.kernels.differencing import bridge_gaps, difference, integration_weights
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.lanes import LaneArray, Lanes, splat
from app.forecasting.kernels.linear import dot, root_mean_square
from app.forecasting.kernels.optimiser import errors_of, minimise
from app.forecasting.kernels.smoothing import split_error, standardise

# A model's numbers. The trend's weight is 1 − 1/θ.
LEVEL, ALPHA, WEIGHT = 0, 1, 2
SETTLING_POINTS = 2  # Until then there is no line through the past, so errors do not count.


class Theta(NamedTuple):
    values: Floats
    counted: Floats  # The values whose errors count.
    observations: int
    expected: LaneArray


@in_place
def _smooth(values: Floats, numbers: LaneArray, out: LaneArray, variances: LaneArray) -> None:
    """Simple smoothing, plus a share of the least-squares line through the points so far."""
    level, alpha, weight = numbers[LEVEL], numbers[ALPHA], numbers[WEIGHT]
    decay, per_alpha = splat(1.0), 1.0 / alpha
    mean = intercept = slope = doubt = splat(0.0)
    for t in range(len(out)):
        ramp = (1.0 - decay * (1.0 - alpha)) * per_alpha
        out[t], variances[t] = level + weight * (decay * intercept + ramp * slope), 1.0 + doubt
        if t < len(values) and not np.isnan(values[t]):
            value = splat(values[t])
            moved, _, doubt = split_error(value - out[t], doubt, alpha)
            level += moved
        else:
            value, doubt = out[t], doubt + alpha * alpha
        level += alpha * (value - level)
        if t:
            slope = ((t - 1) * slope + (value - mean) * (6 / (t + 1))) * (1 / (t + 2))
        mean += (value - mean) * (1 / (t + 1))
        intercept = mean - slope * ((t + 2) / 2)
        # Left to dwindle, the decay would reach the subnormal numbers, which are slow.
        decay = lanes.maximum(decay * (1.0 - alpha), 1e-100)


@errors_of(Theta)
def _errors(problem: Theta, point: LaneArray, out: LaneArray) -> Lanes:
    _smooth(problem.values, point, problem.expected, out)
    return standardise(problem.counted, problem.expected, False, problem.observations, out)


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
    counted, count = np.empty(len(values)), 0
    for t in range(len(values)):
        scaled[t] = (scaled[t] - bridged[0]) / scale
        counted[t] = scaled[t] if t >= SETTLING_POINTS else np.nan
        count += not np.isnan(counted[t])
    problem = Theta(scaled, counted, count, lanes.zeros(len(values)))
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
    smoothed, spread = lanes.zeros(length), lanes.zeros(length)
    _smooth(adjusted, lanes.from_floats(estimates), smoothed, spread)
    expected, variances = lanes.to_floats(smoothed), lanes.to_floats(spread)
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
