"""Local levels and spreads that a few wild points do not move."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import brief, in_place

MEAN_TO_DEVIATION = 1.2533  # √(π/2), for a normal distribution.


@in_place
def _median(values: Floats, first: int, end: int, room: Floats) -> float:
    count = 0
    for t in range(max(first, 0), min(end, len(values))):
        if not np.isnan(values[t]):
            place = count
            while place and room[place - 1] > values[t]:
                room[place] = room[place - 1]
                place -= 1
            room[place] = values[t]
            count += 1
    return float(room[count // 2] + room[(count - 1) // 2]) / 2 if count else np.nan


@brief
def neighbour_medians(values: Floats, width: int) -> tuple[Floats, Floats]:
    """The median of the `width` points before each point, and of those after it."""
    before, after, room = np.empty(len(values)), np.empty(len(values)), np.empty(width)
    for t in range(len(values)):
        before[t] = _median(values, t - width, t, room)
        after[t] = _median(values, t + 1, t + 1 + width, room)
    return before, after


@brief
def local_scale(errors: Floats, reach: int) -> Floats:
    """The deviation within `reach` of each error, or that of all if it is larger.

    Errors are capped at three deviations, found by iteration (Huber's proposal 2).
    """
    n, overall = len(errors), np.inf
    sums, counts = np.zeros(n + 1), np.zeros(n + 1)
    for cap in (3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 8.0):
        for t in range(n):
            is_known = not np.isnan(errors[t])
            sums[t + 1] = sums[t] + (min(abs(errors[t]), cap * overall) if is_known else 0.0)
            counts[t + 1] = counts[t] + is_known
        if cap < 8:
            overall = MEAN_TO_DEVIATION * sums[n] / counts[n]
    scales = np.empty(n)
    for t in range(n):
        low, high = max(t - reach, 0), min(t + reach + 1, n)
        others = sums[high] - sums[low] - (sums[t + 1] - sums[t])
        nearby = MEAN_TO_DEVIATION * others / max(counts[high] - counts[low] - 1, 1)
        scales[t] = max(overall, nearby) if overall > 0 else np.nan
    return scales
