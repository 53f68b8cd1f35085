"""Local levels and spreads that a few wild points do not move."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import brief, in_place, inner, reordered

MEAN_TO_DEVIATION = 1.2533  # √(π/2), for a normal distribution.
FEW = 20  # Up to so many numbers, sorting them without a branch beats selecting among them.


@in_place
def sort_few(room: Floats, count: int) -> None:
    for i in range(1, count):
        value = room[np.uint64(i)]
        above = np.inf
        for j in range(i, 0, -1):
            below = room[np.uint64(j - 1)]
            larger = below if below > value else value
            room[np.uint64(j)], above = above if above < larger else larger, below
        room[0] = above if above < value else value


@in_place
def ranked(room: Floats, count: int, rank: int) -> float:
    """Of the first `count` numbers, which it reorders about that one (Hoare's selection)."""
    low, high = 0, count - 1
    if count <= FEW:
        sort_few(room, count)
        high = 0
    while low < high:
        pivot, i, j = room[rank], low, high
        while i <= j:
            while room[np.uint64(i)] < pivot:
                i += 1
            while room[np.uint64(j)] > pivot:
                j -= 1
            if i <= j:
                room[i], room[j] = room[j], room[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high
    return float(room[rank])


@in_place
def median_of(values: Floats, first: int, end: int, step: int, room: Floats) -> float:
    """Of the known values in that range. NaN if there is none."""
    count = 0
    for t in range(first, end, step):
        room[np.uint64(count)] = value = values[np.uint64(t)]
        count += not np.isnan(value)
    if not count:
        return np.nan
    middle = ranked(room, count, count // 2)
    below = middle if count % 2 else room[0]
    for i in range(0 if count % 2 else count // 2):
        below = room[i] if room[i] > below else below
    return float(below + middle) / 2


@brief
def median(values: Floats) -> float:
    return median_of(values, 0, len(values), 1, np.empty(len(values)))


@brief
def huber_centres(table: Floats, shares: Floats) -> Floats:
    """For each row of ordered outcomes, the point at which their distances, capped at 1, cancel."""
    centres = np.empty(len(table))
    for i in range(len(table)):
        centre = table[i, len(shares) // 2]
        for _ in range(12):
            pull = 0.0
            for k in range(len(shares)):
                pull += shares[k] * min(max(table[i, k] - centre, -1.0), 1.0)
            centre += pull
        centres[i] = centre
    return centres


@inner
def neighbour_medians(values: Floats, width: int) -> tuple[Floats, Floats]:
    """The median of the `width` points before each point, and of those after it."""
    n = len(values)
    medians, room = np.empty(n + width + 1), np.empty(width)
    for end in range(len(medians)):
        medians[end] = median_of(values, max(end - width, 0), min(end, n), 1, room)
    return medians[:n], medians[width + 1 :]


@inner
def local_scale(errors: Floats, reach: int) -> Floats:
    """The deviation within `reach` of each error, or that of all if it is larger.

    Errors are capped at three deviations, found by iteration (Huber's proposal 2).
    """
    n, overall = len(errors), np.inf
    sizes, sums, counts = np.empty(n), np.zeros(n + 1), np.zeros(n + 1)
    for t in range(n):
        is_known = not np.isnan(errors[t])
        sizes[t], counts[t + 1] = abs(errors[t]) if is_known else 0.0, counts[t] + is_known
    for _ in range(6):
        overall = MEAN_TO_DEVIATION * capped_sum(sizes, 3 * overall) / counts[n]
    for t in range(n):
        sums[t + 1] = sums[t] + min(sizes[t], 8 * overall)
    scales = np.empty(n)
    for t in range(n):
        low, high = max(t - reach, 0), min(t + reach + 1, n)
        others = sums[high] - sums[low] - (sums[t + 1] - sums[t])
        nearby = MEAN_TO_DEVIATION * others / max(counts[high] - counts[low] - 1, 1)
        scales[t] = max(overall, nearby) if overall > 0 else np.nan
    return scales


@reordered
def capped_sum(sizes: Floats, cap: float) -> float:
    total = 0.0
    for t in range(len(sizes)):
        total += sizes[t] if sizes[t] < cap else cap
    return total


@inner
def known_sizes(errors: Floats) -> Floats:
    """The absolute values, without the gaps."""
    sizes, count = np.empty(len(errors)), 0
    for t in range(len(errors)):
        sizes[count] = abs(errors[t])
        count += not np.isnan(errors[t])
    return sizes[:count]
