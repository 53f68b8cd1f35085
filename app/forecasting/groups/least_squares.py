"""Reconciliation by weighted least squares, with bounds on the series.

This is MinT with a diagonal covariance (Wickramasuriya, Athanasopoulos and Hyndman 2019), solved
for one multiplier a group. Conjugate gradients need only products with the sparse summing matrix,
whereas factorising it fills in when groups cross.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget

_NUMBERS_AT_ONCE = 1_000_000
_MOST_ROUNDS = 8
# A group that fits its history exactly keeps this share of its series' variance. With none, two
# such groups that disagree would leave no solution.
_LEAST_VARIANCE = 1e-6


class Estimates(NamedTuple):
    """A row for each series or group, and a column for each step."""

    means: Floats
    variances: Floats  # Zero holds a series where it is. Infinity ignores a group.


def reconciled_means(
    summing: Any, series: Estimates, groups: Estimates, bounds: Floats, budget: Budget
) -> Floats:
    """The series' means that are nearest, with their sums, to the estimates.

    `summing` is a sparse matrix with a row for each group, and `bounds` has each series' floor and
    ceiling in a row. The steps do not affect each other.
    """
    count, horizon = series.means.shape
    means, width = np.empty((count, horizon)), max(_NUMBERS_AT_ONCE // max(count, 1), 1)
    floors, ceilings = bounds[:, :1], bounds[:, 1:]
    for first in range(0, horizon, width):
        steps = slice(first, first + width)
        start, variances = series.means[:, steps].clip(floors, ceilings), series.variances[:, steps]
        targets = Estimates(groups.means[:, steps], groups.variances[:, steps])
        for _ in range(_MOST_ROUNDS):
            budget.check()
            free = start + _corrections(summing, Estimates(start, variances), targets)
            means[:, steps] = bounded = free.clip(floors, ceilings)
            if not (is_held := bounded != free).any():
                break
            # Those that left their bounds are held there, and the others share what remains.
            start, variances = np.where(is_held, bounded, start), np.where(is_held, 0, variances)
    return means


def _corrections(summing: Any, series: Estimates, groups: Estimates) -> Floats:
    movable = summing @ series.variances
    own = np.maximum(groups.variances, _LEAST_VARIANCE * movable)
    is_used = (movable > 0) & np.isfinite(own)
    own = np.where(is_used, own, 0)
    # In these units every equation has a diagonal of one, whatever the size of its group.
    scale = is_used / np.sqrt(np.where(is_used, own + movable, 1))
    transposed = summing.T

    def corrections(multipliers: Floats) -> Floats:
        return np.asarray(series.variances * (transposed @ multipliers))

    def product(flat: Floats) -> Floats:
        multipliers = scale * flat.reshape(scale.shape)
        return np.ravel(scale * (own * multipliers + summing @ corrections(multipliers)))

    gaps = np.where(is_used, scale * (groups.means - summing @ series.means), 0)
    system = LinearOperator((gaps.size, gaps.size), product, dtype=float)
    # Stopping short would cost some accuracy, but the groups would still be the series' sums.
    solution, _ = cg(system, gaps.ravel(), rtol=1e-11, maxiter=500)
    return corrections(scale * solution.reshape(scale.shape))
