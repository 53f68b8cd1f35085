"""Least squares on a tall matrix that is never held whole."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget

CHUNK_NUMBERS = 100_000  # A chunk stays in the processor's cache.


def triangulate(
    rows: Callable[[int, int], Floats], first: int, end: int, width: int, budget: Budget
) -> tuple[Floats, int]:
    """The R of a QR decomposition of rows(first, end), and how many rows were without gaps.

    R has the matrix's cross products, so regressions on its few rows give those on all.
    """
    triangle, count = np.zeros((width, width)), 0
    step = max(CHUNK_NUMBERS // width, 4 * width)  # The triangle is redone with each chunk.
    for start in range(first, end, step):
        budget.check()
        chunk = rows(start, min(start + step, end))
        chunk = chunk[~np.isnan(chunk.sum(axis=1))]
        count += len(chunk)
        (stacked,) = qr(np.vstack([triangle, chunk]), True, mode="r", check_finite=False)
        triangle = stacked[:width]
    return triangle, count
