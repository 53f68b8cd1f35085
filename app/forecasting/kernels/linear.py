"""Small dense linear algebra. At these sizes, loops beat a call to LAPACK."""

import numpy as np

from app.forecasting.arrays import Flags, Floats
from app.forecasting.kernels.jit import brief, in_place, kernel, reordered


@in_place
def cholesky(matrix: Floats) -> bool:
    """Overwrite the lower triangle with its Cholesky factor. False if not positive definite."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if i > j:
                matrix[i, j] = rest / matrix[j, j]
            elif rest > 0:
                matrix[i, i] = np.sqrt(rest)
            else:
                return False
    return True


@in_place
def cholesky_solve(factor: Floats, vector: Floats) -> None:
    """Overwrite `vector` with the solution of factor · factorᵀ · x = vector."""
    size = len(vector)
    for i in range(size):
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= factor[k, i] * vector[k]
        vector[i] /= factor[i, i]


@reordered
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@in_place
def add_scaled(target: Floats, weight: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += weight * source[i]


@in_place
def copy_into(target: Floats, source: Floats) -> None:
    """`target[:] = source`, without the seconds that Numba takes to compile that."""
    for i in range(len(source)):
        target[i] = source[i]


@brief
def root_mean_square(values: Floats) -> float:
    """Without overflow or underflow, whatever the units. Gaps count as zeros."""
    peak = 0.0
    for value in values:
        if abs(value) > peak:
            peak = abs(value)
    total = 0.0
    for value in values:
        if abs(value) > 0:
            total += (value / peak) ** 2
    return float(peak * np.sqrt(total / max(len(values), 1)))


@brief
def weighted_mean(rows: Floats, weights: Floats) -> Floats:
    """Down each column, over the rows with a number there. One column of weights serves all."""
    means = np.empty(rows.shape[1])
    for t in range(len(means)):
        total = weight = 0.0
        for i in range(len(rows)):
            if np.isfinite(rows[i, t]):
                share = weights[i, min(t, weights.shape[1] - 1)]
                total, weight = total + share * rows[i, t], weight + share
        means[t] = total / weight
    return means


@kernel
def regress(values: Floats, columns: Floats) -> tuple[Floats, Floats, Flags]:
    """Least squares by modified Gram-Schmidt. `columns` has one row for each regressor.

    Returns the coefficients, the residuals, and which regressors were kept. One that the earlier
    ones already span gets the coefficient zero. Any units will do.
    """
    count = len(columns)
    basis, residuals, sizes = columns.copy(), values.copy(), np.empty(count)
    triangle, coefficients = np.zeros((count, count)), np.zeros(count)
    kept = np.zeros(count, np.bool_)
    for i in range(count):
        sizes[i] = root_mean_square(basis[i]) or 1.0
        for t in range(len(values)):
            basis[i, t] /= sizes[i]
        for j in range(i):
            if kept[j]:
                triangle[j, i] = dot(basis[j], basis[i]) / triangle[j, j]
                add_scaled(basis[i], -triangle[j, i], basis[j])
        triangle[i, i] = dot(basis[i], basis[i])
        kept[i] = triangle[i, i] > 1e-20 * len(values)
        if kept[i]:
            coefficients[i] = dot(basis[i], residuals) / triangle[i, i]
            add_scaled(residuals, -coefficients[i], basis[i])
    for i in range(count - 1, -1, -1):
        for j in range(i + 1, count):
            coefficients[i] -= triangle[i, j] * coefficients[j]
    for i in range(count):
        coefficients[i] /= sizes[i]
    return coefficients, residuals, kept
