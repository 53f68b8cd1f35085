"""Regression with ARIMA errors: the exact likelihood, and its maximum."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Floats
from app.forecasting.kernels import lanes
from app.forecasting.kernels.arma import (
    EXACT,
    Arma,
    Orders,
    chandrasekhar,
    new_arma,
    partials_to_coefficients,
    set_coefficients,
    step_down,
)
from app.forecasting.kernels.differencing import (
    bridge_gaps,
    difference,
    integrate,
    integration_weights,
)
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.kalman import OBSERVED, Gaps, find_gaps, kalman
from app.forecasting.kernels.lanes import LaneArray, Lanes, lane, splat
from app.forecasting.kernels.linear import add_scaled, copy_into, regress, root_mean_square
from app.forecasting.kernels.optimiser import (
    concentrated_log_likelihood,
    errors,
    errors_of,
    minimise,
    squares_at,
    standard_errors,
)

MAX_PARTIAL, INSIDE = 0.9999, 0.9
START_TOLERANCE, POLISH_TOLERANCE = 1e-4, 1e-7


class Sample(NamedTuple):
    """A series made ready for fitting, so that results do not depend on its units.

    It is differenced (unless it has gaps), rid of its least-squares fit and scaled to unit size.
    """

    values: Floats
    columns: Floats  # One row for each trend term and regressor, also of unit size.
    gaps: Gaps
    observations: int  # Those that count in the likelihood.
    scale: float  # Zero if least squares leaves nothing to explain.
    column_scales: Floats
    least_squares: Floats
    kept: Flags


class Likelihood(NamedTuple):
    sample: Sample
    arma: Arma
    by_partials: bool
    adjusted: LaneArray
    variances: Floats
    gains: Floats
    deadline: Floats


class Estimate(NamedTuple):
    coefficients: Floats  # ARMA, then trend terms, then regressors.
    std_errors: Floats
    sigma: float
    kept: Flags  # For each trend term and regressor: whether the others left it anything to tell.


@inner
def design(
    regressors: Floats, constant: bool, slope: bool, integration: Floats, length: int
) -> Floats:
    """The trend terms, as the columns whose differences are 1 and t, and then the regressors."""
    reach, terms = len(integration) - 1, int(constant) + int(slope)
    columns = np.zeros((terms + len(regressors), length))
    # After one seasonal difference, a drift is still given per time step.
    ramp = 0.0
    for lag in range(reach + 1):
        ramp += lag * integration[lag]
    for term in range(terms):
        for t in range(reach, length):
            columns[term, t] = max(ramp, 1.0) if constant and term == 0 else t - reach + 1
        integrate(columns[term], integration, 0)
    for i in range(len(regressors)):
        copy_into(columns[terms + i], regressors[i, :length])
    return columns


@inner
def gaps_of(values: Floats, known: int, integration: Floats, deadline: Floats) -> Gaps:
    for t in range(known):
        if np.isnan(values[t]):
            return find_gaps(values, integration, deadline)
    return Gaps(np.empty(0, np.int64), np.empty((0, 0)), integration)


@inner
def _unit_differences(columns: Floats, integration: Floats) -> tuple[Floats, Floats]:
    """Each column differenced and of unit size, or zero if that leaves nothing; and the sizes."""
    differenced = np.zeros((len(columns), max(columns.shape[1] - len(integration) + 1, 0)))
    scales = np.zeros(len(columns))
    for i in range(len(columns)):
        column = difference(columns[i], integration)
        scales[i] = root_mean_square(column)
        if scales[i] > 1e-14 * root_mean_square(columns[i]):
            add_scaled(differenced[i], 1 / scales[i], column)
    return differenced, scales


@inner
def _bridged_like(values: Floats, columns: Floats, kept: Flags) -> Floats:
    """The `kept` columns with the bridges of `values`, so that what lies in gaps says nothing."""
    bridged = np.zeros(columns.shape)
    for i in range(len(columns)):
        if kept[i]:
            for t in range(len(values)):
                bridged[i, t] = np.nan if np.isnan(values[t]) else columns[i, t]
            copy_into(bridged[i], bridge_gaps(bridged[i]))
    return bridged


@inner
def prepare(values: Floats, columns: Floats, integration: Floats, deadline: Floats) -> Sample:
    gaps, bridged = gaps_of(values, len(values), integration, deadline), bridge_gaps(values)
    target = difference(bridged, integration)
    differenced, scales = _unit_differences(columns, integration)
    least_squares, rest, kept = regress(target, differenced)
    if len(gaps.steps):
        differenced, scales = _unit_differences(_bridged_like(values, columns, kept), integration)
        least_squares, rest, kept = regress(target, differenced)
    count = len(target)
    scale = root_mean_square(rest)
    if len(gaps.steps):
        rest, differenced, count = values.copy(), np.zeros((len(columns), len(values))), 0
        for i in range(len(columns)):
            if kept[i]:
                add_scaled(differenced[i], 1 / scales[i], columns[i])
                add_scaled(rest, -least_squares[i], differenced[i])
        level = bridge_gaps(rest)[0] if len(integration) > 1 else 0.0
        for t in range(len(values)):
            rest[t] -= level
            count += gaps.steps[t] == OBSERVED
    scale = scale if scale > 1e-14 * root_mean_square(bridged) else 0.0
    for t in range(len(rest)):
        rest[t] = rest[t] / scale if scale else 0.0
    for i in range(len(columns)):
        if not kept[i]:
            add_scaled(differenced[i], -1.0, differenced[i])
    return Sample(rest, differenced, gaps, count, scale, scales, least_squares, kept)


@inner
def new_likelihood(sample: Sample, arma: Arma, by_partials: bool, deadline: Floats) -> Likelihood:
    adjusted, variances = lanes.empty(len(sample.values)), np.empty(len(sample.values))
    return Likelihood(sample, arma, by_partials, adjusted, variances, np.empty((0, 0)), deadline)


@errors_of(Likelihood)
def _innovations(problem: Likelihood, point: LaneArray, out: LaneArray) -> Lanes:
    sample, arma, adjusted = problem.sample, problem.arma, problem.adjusted
    values, columns = sample.values, sample.columns
    if problem.by_partials:
        partials_to_coefficients(arma.orders, point)
    set_coefficients(arma, point)
    weights = point[len(point) - len(columns) :]
    for t in range(len(values)):
        rest = splat(values[t])
        for i in range(len(columns)):
            rest -= weights[i] * columns[i, t]
        adjusted[t] = rest
    if len(sample.gaps.steps):
        log_det = kalman(arma, sample.gaps, adjusted, out, problem.variances, problem.deadline)
    else:
        log_det = chandrasekhar(arma, adjusted, len(values), out, problem.variances, problem.gains)
    return lanes.exp(log_det / (2.0 * sample.observations))


@in_place
def arma_size(orders: Orders) -> int:
    return orders.p + orders.q + orders.P + orders.Q


@inner
def maximise(
    sample: Sample,
    orders: Orders,
    point: Floats,
    tolerance: float,
    deadline: Floats,
    rival: float,
    is_rough: bool,
) -> float:
    """Climb from `point` (partial autocorrelations, regression) and return the peak's height.

    A climb that will plainly stay below the log-likelihood `rival` ends early. If `is_rough`,
    the filter is exact only for the first lags, which is quicker.
    """
    if sample.scale == 0:
        return np.inf
    bounds = np.empty((2, len(point)))
    for i in range(len(point)):
        bounds[1, i] = MAX_PARTIAL if i < arma_size(orders) else np.inf
        bounds[0, i] = -bounds[1, i]
    count = sample.observations
    # A filter that settles early misjudges each later point by at most its leeway, and seldom many.
    leeway = np.inf if is_rough else 10 * tolerance / count
    problem = new_likelihood(sample, new_arma(orders, leeway), True, deadline)
    to_beat = squares_at(rival + count * np.log(sample.scale), count)
    squares = minimise(problem, point, bounds, len(sample.values), tolerance, deadline, to_beat)
    height = concentrated_log_likelihood(squares, count) - count * np.log(sample.scale)
    return -np.inf if np.isnan(height) else float(height)


@inner
def coefficients_at(orders: Orders, point: Floats) -> Floats:
    converted = lanes.from_floats(point)
    partials_to_coefficients(orders, converted)
    return lanes.to_floats(converted)


@inner
def _error_deviation(problem: Likelihood, coefficients: Floats) -> float:
    out, squares = lanes.empty(len(problem.sample.values)), 0.0
    errors(problem, lanes.from_floats(coefficients), out)
    for t in range(len(out)):
        squares += lane(out[t], 0) ** 2
    return float(np.sqrt(squares / problem.sample.observations))


@inner
def conclude(
    sample: Sample, orders: Orders, point: Floats, deadline: Floats, with_errors: bool
) -> Estimate:
    """The coefficients at a peak and their standard errors, in the series' own units."""
    coefficients = coefficients_at(orders, point)
    problem = new_likelihood(sample, new_arma(orders, EXACT), False, deadline)
    sigma = sample.scale * _error_deviation(problem, coefficients) if sample.scale else 0.0
    std_errors = np.full(len(point), np.nan)
    if with_errors:
        length, count = len(sample.values), sample.observations
        std_errors = standard_errors(problem, coefficients, length, count, deadline)
    for i in range(len(sample.columns)):
        j, per_unit = arma_size(orders) + i, 1 / sample.column_scales[i] if sample.kept[i] else 0.0
        coefficients[j] = (sample.least_squares[i] + coefficients[j] * sample.scale) * per_unit
        std_errors[j] *= sample.scale * per_unit
    return Estimate(coefficients, std_errors, sigma, sample.kept)


@inner
def _starting_point(orders: Orders, size: int, attempt: int) -> Floats:
    """White noise first. Then near-cancelling AR and MA roots, where the other peaks lie."""
    point, start = np.zeros(size), 0
    for part in range(4):
        for j in range(orders[part] if attempt else 0):
            if attempt <= 2:
                point[start + j] = (0.9 if attempt == 1 else -0.7) if j == 0 else 0.0
            else:  # An additive recurrence spreads the remaining starts evenly over the cube.
                shared = j + 1 + 4 * (part // 2) + (start if attempt % 2 else 0)
                point[start + j] = 1.8 * ((attempt * np.sqrt(shared * 4.0 - 2)) % 1) - 0.9
        start += orders[part]
    return point


@in_place
def _is_on_edge(orders: Orders, point: Floats) -> bool:
    """Whether the AR part presses against a unit root, where the model is not the one asked for."""
    seasonal = orders.p + orders.q
    for i in range(seasonal + orders.P):
        if (i < orders.p or i >= seasonal) and abs(point[i]) >= MAX_PARTIAL:
            return True
    return False


@kernel
def estimate(
    values: Floats,
    regressors: Floats,
    order: tuple[int, int, int, int, int, int, int],
    trend: tuple[bool, bool],
    warm_start: Floats,
    starts: int,
    deadline: Floats,
) -> Estimate:
    """Maximum likelihood for order = (p, d, q, P, D, Q, season) and trend = (constant, slope).

    ARMA likelihoods have several peaks, so this keeps the best of `starts` climbs. Given partial
    autocorrelations in `warm_start`, the first begins there and a second further inside. A later
    climb that ends on the edge of stationarity has found no peak, and does not displace one.
    """
    p, d, q, P, D, Q, season = order
    orders, integration = Orders(p, q, P, Q, season), integration_weights(d, D, season)
    columns = design(regressors, trend[0], trend[1], integration, len(values))
    sample = prepare(values, columns, integration, deadline)
    size = arma_size(orders) + len(columns)
    best, height = np.zeros(size), -np.inf
    tolerance = START_TOLERANCE if starts > 1 else POLISH_TOLERANCE
    for attempt in range(starts):
        point = _starting_point(orders, size, attempt)
        for i in range(len(warm_start)):
            point[i] = min(max(warm_start[i], -INSIDE), INSIDE) if attempt else warm_start[i]
        reached = maximise(sample, orders, point, tolerance, deadline, -np.inf, False)
        is_admissible = attempt == 0 or not _is_on_edge(orders, point) or _is_on_edge(orders, best)
        if reached > height + 1e-3 and is_admissible:
            best, height = point, reached
    if starts > 1:
        maximise(sample, orders, best, POLISH_TOLERANCE, deadline, -np.inf, False)
    return conclude(sample, orders, best, deadline, True)


@kernel
def usable_columns(
    values: Floats,
    regressors: Floats,
    order: tuple[int, int, int, int, int, int, int],
    trend: tuple[bool, bool],
    deadline: Floats,
) -> tuple[Floats, Flags]:
    integration = integration_weights(order[1], order[4], order[6])
    columns = design(regressors, trend[0], trend[1], integration, len(values))
    return columns, prepare(values, columns, integration, deadline).kept


@brief
def partial_autocorrelations(ar: Floats) -> Floats:
    """Those of an AR polynomial, kept inside the optimiser's bounds."""
    partials = ar.copy()
    step_down(partials)
    for j in range(len(partials)):
        partials[j] = min(max(partials[j], -MAX_PARTIAL), MAX_PARTIAL)
    return partials
