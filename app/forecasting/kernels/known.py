"""Plain facts about the known values of a series.

A fit asks for them dozens of times, and on a short series NumPy's calls cost ten times as much.
"""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import brief


@brief
def count_known(values: Floats) -> int:
    count = 0
    for t in range(len(values)):
        count += not np.isnan(values[t])
    return count


@brief
def first_known(values: Floats) -> int:
    """The position of the first value, or else zero."""
    for t in range(len(values)):
        if not np.isnan(values[t]):
            return t
    return 0


@brief
def known_length(values: Floats) -> int:
    """The length without the gaps at the end."""
    length = len(values)
    while length and np.isnan(values[length - 1]):
        length -= 1
    return length


@brief
def start_of_latest(values: Floats, count: int, most_steps: int) -> int:
    """Where the last `count` values begin, or as many of them as lie within `most_steps`."""
    start = end = known_length(values)
    for t in range(end - 1, max(end - most_steps, 0) - 1, -1):
        if count and not np.isnan(values[t]):
            start, count = t, count - 1
    return start


@brief
def extremes(values: Floats) -> tuple[float, float]:
    """The lowest and the highest value, or NaN if there is none."""
    lowest, highest = np.inf, -np.inf
    for t in range(len(values)):
        lowest = values[t] if values[t] < lowest else lowest
        highest = values[t] if values[t] > highest else highest
    return (lowest, highest) if lowest <= highest else (np.nan, np.nan)


@brief
def known_mean(values: Floats) -> float:
    total = 0.0
    for t in range(len(values)):
        total += 0.0 if np.isnan(values[t]) else values[t]
    return total / count_known(values)


@brief
def changes_over(values: Floats, lag: int) -> tuple[int, float, float]:
    """The count, the mean and the range of the changes over `lag` steps."""
    changes = np.empty(max(len(values) - lag, 0))
    for t in range(len(changes)):
        changes[t] = values[t + lag] - values[t]
    count, (lowest, highest) = count_known(changes), extremes(changes)
    return count, known_mean(changes) if count else 0.0, highest - lowest


@brief
def smallest_change(values: Floats) -> float:
    """From one step to the next, other than none. Infinite if they never change."""
    smallest = np.inf
    for t in range(1, len(values)):
        change = abs(values[t] - values[t - 1])
        smallest = change if 0 < change < smallest else smallest
    return smallest


@brief
def is_seen_twice(values: Floats, season: float, fewest_cycles: float) -> bool:
    """Whether the values span so many cycles, and most of the season that they show comes again."""
    first, end = first_known(values), known_length(values)
    if end - first < fewest_cycles * season or count_known(values) == end - first:
        return end - first >= fewest_cycles * season
    parts = min(round(season), 12)
    cycles, latest = np.zeros(parts, np.int64), -1
    for t in range(first, end):
        part = int((t + 0.5) * (parts / season))
        if part != latest and not np.isnan(values[t]):
            cycles[part % parts] += 1
            latest = part
    once = again = 0
    for count in cycles:
        once, again = once + int(count == 1), again + int(count > 1)
    return again > once
