"""Exponential smoothing in innovations form (Hyndman, Koehler, Ord and Snyder 2008)."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels import lanes
from app.forecasting.kernels.criteria import criteria
from app.forecasting.kernels.decomposition import seasonal_indices
from app.forecasting.kernels.differencing import bridge_gaps, difference, integration_weights
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.known import count_known, first_known, known_length
from app.forecasting.kernels.lanes import LaneArray, Lanes, add_log, lane, splat
from app.forecasting.kernels.linear import copy_into, dot, root_mean_square
from app.forecasting.kernels.optimiser import (
    concentrated_log_likelihood,
    errors_of,
    minimise,
    squares_at,
)
from app.forecasting.kernels.smoothing import deviation_after, error_factor, split_error

NONE, ADDITIVE, MULTIPLICATIVE = 0, 1, 2
# A model's numbers: the smoothing weights, the damping, then the states before the first point.
ALPHA, BETA, GAMMA, PHI, LEVEL, SLOPE, SEASONS = 0, 1, 2, 3, 4, 5, 6
LEEWAY = 2.0  # A form's climb is given up only if it falls short by more log-likelihood than this.
LONGEST_COUNTED_GAP = 10_000  # Variances take time that is quadratic in the steps ahead.


class Components(NamedTuple):
    error: int
    trend: int
    damped: int
    seasonal: int


class Smoothing(NamedTuple):
    values: Floats
    components: Components
    start: Floats  # The numbers, of which the optimiser moves those in `free`.
    free: Integers
    numbers: LaneArray
    paths: Floats


@brief
def count_parameters(form: tuple[int, int, int, int], season: int) -> int:
    _, trend, damped, seasonal = form
    return 3 + 2 * (trend > 0) + damped + season * (seasonal > 0)


@in_place
def _is_multiplicative(components: Components) -> bool:
    return MULTIPLICATIVE in (components.error, components.trend, components.seasonal)


@in_place
def _smooth(
    values: Floats, components: Components, numbers: LaneArray, out: LaneArray, paths: Floats
) -> Lanes:
    """Write the standardised errors to `out` and return their factor, as the optimiser wants.

    The rows of `paths` get lane 0's predictions and relative variances, and `numbers` the final
    seasonal states. In terms of the plain error, the updates are the same for both kinds of error.
    """
    alpha, beta, gamma, phi = numbers[ALPHA], numbers[BETA], numbers[GAMMA], numbers[PHI]
    level, slope, position = numbers[LEVEL], numbers[SLOPE], SEASONS
    doubt = damped_steps = log_total = splat(0.0)
    product, count = splat(1.0), 0
    for t in range(len(out)):
        if components.trend == MULTIPLICATIVE:
            slope = lanes.exp(phi * lanes.log(slope)) if components.damped else slope
            base, per_slope = level * slope, beta / level
        else:
            slope *= phi
            base, per_slope = level + slope, beta
        index, is_ratio = numbers[np.uint64(position)], components.seasonal == MULTIPLICATIVE
        expected = base * index if is_ratio else base + index
        paths[0, t], paths[1, t] = lane(expected, 0), 1 + lane(doubt, 0)
        if t >= len(values) or np.isnan(values[t]):
            damped_steps = phi * (1.0 + damped_steps)
            reach = alpha + beta * damped_steps
            out[t], level, doubt = splat(0.0), base, doubt + reach * reach
        else:
            error, deviation = values[t] - expected, deviation_after(doubt)
            if components.error == MULTIPLICATIVE:
                deviation *= lanes.maximum(expected, 0.0)
            out[t], count = error / deviation, count + 1
            log_total, product = add_log(log_total, product, deviation)
            moved, error, doubt = split_error(error, doubt, alpha)
            numbers[np.uint64(position)] = index + gamma * (error / base if is_ratio else error)
            per_index = 1.0 / index if is_ratio else splat(1.0)
            level = base + (moved + alpha * error) * per_index
            slope, damped_steps = slope + per_slope * error * per_index, splat(0.0)
        position = position + 1 if position + 1 < len(numbers) else SEASONS
    return error_factor(log_total, product, count)


@in_place
def _unfold(problem: Smoothing, point: LaneArray) -> None:
    """The optimiser works on β/α and γ/(1 − α), which makes the admissible region a box."""
    numbers, start, free = problem.numbers, problem.start, problem.free
    for i in range(len(numbers)):
        numbers[i] = splat(start[i])
    for i in range(len(free)):
        numbers[free[i]] = point[i]
        if free[i] >= SEASONS:  # The last seasonal state keeps their sum as it was.
            numbers[len(numbers) - 1] -= point[i] - start[free[i]]
    numbers[BETA] *= numbers[ALPHA]
    numbers[GAMMA] *= 1.0 - numbers[ALPHA]


@errors_of(Smoothing)
def _errors(problem: Smoothing, point: LaneArray, out: LaneArray) -> Lanes:
    _unfold(problem, point)
    return _smooth(problem.values, problem.components, problem.numbers, out, problem.paths)


@inner
def _first_guess(bridged: Floats, indices: Floats, components: Components) -> Floats:
    """The seasonal states, and a line through the first adjusted points."""
    is_ratio, numbers = components.seasonal == MULTIPLICATIVE, np.zeros(SEASONS + len(indices))
    copy_into(numbers[SEASONS:], indices)
    count = min(len(bridged), max(10, len(indices)))
    mean = tilt = 0.0
    for t in range(count):
        index = indices[t % len(indices)]
        adjusted = bridged[t] / index if is_ratio else bridged[t] - index
        mean += adjusted / count
        tilt += adjusted * (t - (count - 1) / 2) * 12 / max(count * (count * count - 1), 1)
    if not components.trend or (_is_multiplicative(components) and abs(tilt) * (count + 1) > mean):
        tilt = 0.0
    numbers[ALPHA], numbers[PHI] = 0.3, 0.95 if components.damped else 1.0
    numbers[BETA] = 0.05 * numbers[ALPHA] * (components.trend > 0)
    numbers[GAMMA] = 0.02 * (1 - numbers[ALPHA]) * (components.seasonal > 0)
    numbers[LEVEL] = mean - tilt * (count + 1) / 2
    numbers[SLOPE] = 1 + tilt / mean if components.trend == MULTIPLICATIVE else tilt
    return numbers


@inner
def _free_numbers(components: Components, seasonal_states: int) -> tuple[Integers, Floats]:
    """Which numbers the optimiser moves, and their bounds."""
    has_trend = components.trend > 0
    is_free = (True, has_trend, components.seasonal > 0, components.damped > 0, True, has_trend)
    free, count = np.empty(SEASONS + seasonal_states, np.int64), 0
    for i in range(len(free)):
        if i >= SEASONS or is_free[i]:
            free[count] = i
            count += 1
    bounds = np.empty((2, count))
    for i in range(count):
        limits = (0.8, 0.98) if free[i] == PHI else (1e-4, 0.9999)
        bounds[0, i], bounds[1, i] = limits if free[i] < LEVEL else (-np.inf, np.inf)
    return free[:count], bounds


@in_place
def _rescale(numbers: Floats, components: Components, scale: float, offset: float) -> None:
    numbers[LEVEL] = numbers[LEVEL] * scale + offset
    if components.trend != MULTIPLICATIVE:
        numbers[SLOPE] *= scale
    if components.seasonal != MULTIPLICATIVE:
        for i in range(SEASONS, len(numbers)):
            numbers[i] *= scale


@inner
def _climb(
    values: Floats,
    components: Components,
    start: Floats,
    fits_seasons: bool,
    scale: float,
    tolerance: float,
    deadline: Floats,
    rival: float,
) -> float:
    """Move the numbers `start` to a peak of the log-likelihood, and return its height.

    A climb that will plainly stay below `rival` ends early.
    """
    offset = 0.0 if _is_multiplicative(components) else values[first_known(values)]
    scaled, count = np.empty(len(values)), count_known(values)
    for t in range(len(values)):
        scaled[t] = (values[t] - offset) / scale
    _rescale(start, components, 1 / scale, -offset / scale)
    start[BETA], start[GAMMA] = start[BETA] / start[ALPHA], start[GAMMA] / (1 - start[ALPHA])
    free, bounds = _free_numbers(components, (len(start) - SEASONS - 1) * fits_seasons)
    numbers, paths = lanes.zeros(len(start)), np.empty((2, len(values)))
    problem = Smoothing(scaled, components, start, free, numbers, paths)
    point = np.empty(len(free))
    for i in range(len(free)):
        point[i] = min(max(start[free[i]], bounds[0, i]), bounds[1, i])
    to_beat = squares_at(rival + count * np.log(scale), count)
    squares = minimise(problem, point, bounds, len(values), tolerance, deadline, to_beat)
    _unfold(problem, lanes.from_floats(point))
    copy_into(start, lanes.to_floats(numbers))
    _rescale(start, components, scale, offset)
    # An exact fit has no maximum. The floor lets the criterion prefer the simplest exact form.
    return float(concentrated_log_likelihood(max(squares, 1e-18), count) - count * np.log(scale))


@kernel
def estimate(
    values: Floats,
    forms: Integers,
    season: int,
    fits_seasons: bool,
    warm_start: Floats,
    tolerance: float,
    deadline: Floats,
) -> tuple[Floats, Floats, int]:
    """For each row of `Components`, its best numbers and their likelihood; and the best by AICc.

    Unless `fits_seasons`, the first seasonal states are those of a classical decomposition.
    """
    numbers, heights = np.zeros((len(forms), SEASONS + season)), np.empty(len(forms))
    bridged, count, best, least = bridge_gaps(values), count_known(values), 0, np.inf
    scale = root_mean_square(difference(bridged, integration_weights(1, 0, 0))) or abs(bridged[0])
    indices, kind = np.zeros(1), NONE
    for i in range(len(forms)):
        form = forms[i, 0], forms[i, 1], forms[i, 2], forms[i, 3]
        if form[3] != kind and not len(warm_start):
            kind = form[3]
            indices = seasonal_indices(values, season if kind else 1, kind == MULTIPLICATIVE)
        components, penalty = (
            Components(*form),
            criteria(0.0, count_parameters(form, season), count)[1],
        )
        start = warm_start.copy() if len(warm_start) else _first_guess(bridged, indices, components)
        rival = (penalty - least) / 2 - LEEWAY if least < np.inf else -np.inf
        heights[i] = _climb(
            values, components, start, fits_seasons, scale or 1.0, tolerance, deadline, rival
        )
        copy_into(numbers[i], start)
        if penalty - 2 * heights[i] < least:
            best, least = i, penalty - 2 * heights[i]
    return numbers, heights, best


@kernel
def predict(
    values: Floats, form: tuple[int, int, int, int], estimates: Floats, sigma: float, horizon: int
) -> tuple[Floats, Floats, Floats]:
    """One-step predictions followed by forecasts, their variances over sigma², and ψ weights.

    The variances are exact for the additive and the multiplicative-error forms, and hold to first
    order for a multiplicative trend, or beyond one multiplicative season.
    """
    components, length = Components(*form), len(values) + horizon
    known = max(known_length(values), len(values) - LONGEST_COUNTED_GAP)
    numbers, paths = lanes.from_floats(estimates), np.empty((2, length))
    _smooth(values, components, numbers, lanes.empty(length), paths)
    season, is_relative = len(estimates) - SEASONS, components.error == MULTIPLICATIVE
    expected, variances = paths[0], paths[1]
    for t in range(length):
        after_gap = variances[t] if t < known else 1.0
        variances[t] = after_gap * (expected[t] ** 2 if is_relative else 1.0)
    count, damped_steps = length - known, 0.0
    impulse, squares = np.ones(count), np.empty(count)
    for j in range(1, count):
        damped_steps = estimates[PHI] * (1 + damped_steps)
        seasonal = estimates[GAMMA] if j % season == 0 else 0.0
        impulse[j] = estimates[ALPHA] + estimates[BETA] * damped_steps + seasonal
        squares[j - 1] = impulse[j] ** 2
    # Each future error's variance with its season taken out, latest first, for a dot product.
    shocks = np.empty(count)
    for step in range(count):
        t, is_ratio = known + step, components.seasonal == MULTIPLICATIVE
        index = lane(numbers[SEASONS + t % season], 0) ** 2 if is_ratio else 1.0
        carried = index * dot(shocks[count - step :], squares)
        # Once the deviation passes the forecast itself, compounding would only make it explode.
        own = variances[t] + min(sigma * sigma * carried, variances[t]) if is_relative else 1.0
        shocks[count - 1 - step], variances[t] = own / index, own + carried
    return expected, variances, impulse[:horizon]
