"""Box-constrained Levenberg-Marquardt, shared by every model fitted by maximum likelihood.

A Gaussian likelihood with its variance concentrated out is a sum of squares: of the standardised
errors times the geometric mean of their standard deviations. A model takes part by registering,
for its own kind of problem, the function that computes those two.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from app.forecasting.arrays import Floats
from app.forecasting.kernels import lanes
from app.forecasting.kernels.jit import UNCOUNTED, Function, in_place, inner, is_past
from app.forecasting.kernels.lanes import WIDTH, LaneArray, Lanes, lane, splat, with_lane
from app.forecasting.kernels.linear import cholesky, cholesky_solve, copy_into

PER_PASS = WIDTH - 1  # Lane 0 holds the point itself, and each other lane moves one parameter.
DIFFERENCE_STEP = 1e-7
MAX_STEPS = 100
HOPELESS_SHARE = 0.2
TOLERANCE_POINTS = 10_000  # A tolerance holds for each so many, or longer would mean more steps.
# A Hessian costs a Jacobian for each parameter, and in a long series JᵀJ is as good.
LARGEST_HESSIAN, LONGEST_FOR_HESSIAN = 21, 1_000


def errors(problem: Any, point: LaneArray, out: LaneArray) -> Lanes:
    """Write the standardised errors at `point` to `out`, and return their common factor."""
    raise NotImplementedError("errors are computed only inside kernels")


def errors_of(kind: type) -> Callable[[Function], Function]:
    """Register an `in_place` function as `errors` for the problems of one NamedTuple class."""

    def register(function: Function) -> Function:
        def choose(problem: Any, point: LaneArray, out: LaneArray) -> Any:
            return function if problem.instance_class is kind else None

        overload(errors, jit_options=UNCOUNTED, strict=False)(choose)
        return function

    return register


class Slopes(NamedTuple):
    """The errors' Jacobian J at one point, as the normal equations need it."""

    point: LaneArray
    columns: LaneArray  # For each pass: the errors in lane 0, their derivatives in the others.
    products: LaneArray
    curvature: Floats  # JᵀJ, lower triangle.
    gradient: Floats  # Jᵀ · errors.
    deadline: Floats


@inner
def new_slopes(parameters: int, length: int, deadline: Floats) -> Slopes:
    passes = max(1, -(-parameters // PER_PASS))
    return Slopes(
        lanes.zeros(parameters),
        lanes.empty(passes * length),
        lanes.zeros(WIDTH),
        np.zeros((parameters, parameters)),
        np.zeros(parameters),
        deadline,
    )


@in_place
def _cross_products(left: LaneArray, right: LaneArray, out: LaneArray) -> None:
    """out[i] = Σₜ left[t]'s lane i · right[t]. Named sums stay in registers."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
    for t in range(len(left)):
        row, column = left[t], right[t]
        s0 += lane(row, 0) * column
        s1 += lane(row, 1) * column
        s2 += lane(row, 2) * column
        s3 += lane(row, 3) * column
        s4 += lane(row, 4) * column
        s5 += lane(row, 5) * column
        s6 += lane(row, 6) * column
        s7 += lane(row, 7) * column
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = s0, s1, s2, s3, s4, s5, s6, s7


@in_place
def linearise(problem: Any, x: Floats, to_beat: float, slopes: Slopes) -> float:
    """The sum of squares at `x`. If it is below `to_beat`, `slopes` is brought up to date too."""
    size = len(x)
    passes = max(1, -(-size // PER_PASS))
    length = len(slopes.columns) // passes
    point, products = slopes.point, slopes.products
    squares: float = np.nan
    for block in range(passes):
        if length * size > 5_000 and is_past(slopes.deadline):
            return np.nan
        first = block * PER_PASS
        for i in range(size):
            point[i] = splat(x[i])
        for i in range(first, min(first + PER_PASS, size)):
            point[i] = with_lane(point[i], x[i] + DIFFERENCE_STEP, i - first + 1)
        column = slopes.columns[block * length : (block + 1) * length]
        factor = errors(problem, point, column)
        others = with_lane(splat(1.0), 0.0, 0)
        per_step = with_lane(splat(1 / DIFFERENCE_STEP), 1.0, 0)
        for t in range(length):
            error = column[t] * factor
            column[t] = (error - others * lane(error, 0)) * per_step
        for earlier in range(block + 1):
            _cross_products(column, slopes.columns[earlier * length :], products)
            squares = float(lane(products[0], 0))
            if not squares < to_beat:
                return squares
            for i in range(first, min(first + PER_PASS, size)):
                row = products[i - first + 1]
                slopes.gradient[i] = lane(row, 0)
                for j in range(earlier * PER_PASS, min((earlier + 1) * PER_PASS, i + 1)):
                    slopes.curvature[i, j] = lane(row, j % PER_PASS + 1)
    return squares


@in_place
def _damped_step(
    slopes: Slopes, x: Floats, bounds: Floats, damping: float, system: Floats, step: Floats
) -> float:
    """Solve for a step that leaves alone whatever presses on a bound. Returns its expected gain."""
    size = len(x)
    for i in range(size):
        slope = slopes.gradient[i]
        held = (x[i] <= bounds[0, i] and slope > 0) or (x[i] >= bounds[1, i] and slope < 0)
        step[i] = 0.0 if held else -slope
        for j in range(i):
            system[i, j] = slopes.curvature[i, j]
        system[i, i] = 1e100 if held else slopes.curvature[i, i] * (1 + damping) + 1e-9
    if not cholesky(system):
        return np.nan
    cholesky_solve(system, step)
    gain = 0.0
    for i in range(size):
        gain += step[i] * (damping * slopes.curvature[i, i] * step[i] - slopes.gradient[i])
    return gain


@inner
def minimise(
    problem: Any,
    x: Floats,
    bounds: Floats,
    length: int,
    tolerance: float,
    deadline: Floats,
    rival: float = np.inf,
) -> float:
    """Move `x` to a minimum of the sum of `length` squared errors, and return that sum.

    `bounds` has a row of lower and a row of upper limits. The search ends once a step would add
    less than `tolerance` to the log-likelihood, or only a small share of what it lacks to beat
    the sum of squares `rival`. The damping follows Nielsen (1999).
    """
    size = len(x)
    slopes = new_slopes(size, length, deadline)
    system, trial = np.empty((size, size)), np.empty(size)
    squares = linearise(problem, x, np.inf, slopes)
    damping, growth, precision = 0.01, 4.0, 2 * tolerance / min(length, TOLERANCE_POINTS)
    for attempt in range(MAX_STEPS):
        expected = _damped_step(slopes, x, bounds, damping, system, trial)
        worthwhile = max(precision * squares, HOPELESS_SHARE * (squares - rival))
        if not expected > worthwhile or not squares > 1e-24:
            break
        if (attempt % 8 == 7 or length > 1000) and is_past(deadline):
            break
        for i in range(size):
            trial[i] = min(max(x[i] + trial[i], bounds[0, i]), bounds[1, i])
        reached = linearise(problem, trial, squares, slopes)
        if reached < squares:
            damping *= max(0.2, 1 - (2 * (squares - reached) / expected - 1) ** 3)
            squares, growth = reached, 4.0
            copy_into(x, trial)
        else:
            damping, growth = max(damping, 0.01) * growth, 2 * growth
    return squares


@in_place
def concentrated_log_likelihood(squares: float, count: int) -> float:
    return float(-0.5 * count * (np.log(2 * np.pi * squares / count) + 1))


@in_place
def squares_at(log_likelihood: float, count: int) -> float:
    """The inverse of `concentrated_log_likelihood`."""
    return float(count / (2 * np.pi) * np.exp(-2 * log_likelihood / count - 1))


@inner
def standard_errors(problem: Any, x: Floats, length: int, count: int, deadline: Floats) -> Floats:
    """From the log-likelihood's Hessian, or from JᵀJ if that is dear or not positive definite."""
    size, step = len(x), 1e-4
    slopes = new_slopes(size, length, deadline)
    squares = linearise(problem, x, np.inf, slopes)
    gradient, gauss_newton = slopes.gradient.copy(), slopes.curvature.copy()
    hessian, moved = np.zeros((size, size)), x.copy()
    for i in range(size if size <= LARGEST_HESSIAN and length <= LONGEST_FOR_HESSIAN else 0):
        shift = -step if x[i] > 0 else step  # Towards zero, away from the unit circle.
        moved[i] += shift
        is_defined = linearise(problem, moved, np.inf, slopes) < np.inf
        moved[i] = x[i]
        for j in range(size):
            change = (slopes.gradient[j] - gradient[j]) / shift if is_defined else np.nan
            hessian[max(i, j), min(i, j)] += change if i == j else change / 2
    result = np.full(size, np.nan)
    is_definite = cholesky(hessian)
    factor = hessian if is_definite else gauss_newton
    if is_definite or cholesky(gauss_newton):
        for i in range(size):
            unit = np.zeros(size)
            unit[i] = 1.0
            cholesky_solve(factor, unit)
            result[i] = np.sqrt(unit[i] * squares / count)
    return result
