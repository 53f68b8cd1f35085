"""A Bayesian ridge regression of a series on its own lags."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.jit import kernel
from app.forecasting.kernels.linear import cholesky, cholesky_solve, copy_into, dot

PRIOR_DEVIATION = 0.1  # Of each coefficient.


@kernel
def ridge_on_lags(values: Floats, lags: Integers, weights: Floats) -> Floats:
    """The posterior mean, with the noise variance found by iteration.

    The latest values are explained, one for each of the `weights`.
    """
    size, first = len(lags), len(values) - len(weights)
    columns = np.empty((size + 1, len(weights)))  # The last is the target.
    for j in range(size + 1):
        source, column = values[first - (lags[j] if j < size else 0) :], columns[j]
        for t in range(len(weights)):
            column[t] = source[t] * weights[t]
    products, count = np.dot(columns, columns.T), max(dot(weights, weights), 1e-9)
    system, solution = np.empty((size, size)), np.empty(size)
    squares = 0.3 * products[size, size]
    for _ in range(3):
        penalty = squares / count / PRIOR_DEVIATION**2 + 1e-9 * count
        for j in range(size):
            copy_into(system[j], products[j, :size])
            system[j, j] += penalty
        copy_into(solution, products[size, :size])
        cholesky(system)
        cholesky_solve(system, solution)
        explained = dot(solution, products[size]) + penalty * dot(solution, solution)
        squares = max(products[size, size] - explained, 0.0)
    return solution
