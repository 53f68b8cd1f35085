"""Where a series drops suddenly, and when it is back."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.baseline import robust_baseline
from app.forecasting.kernels.jit import inner, kernel
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION, capped_sum, median_of

NEARLY_NOTHING = 0.02  # Of the mean. Zeros count as this much on logs.
LEAST_DROP, CERTAIN_DROP, LEAST_DEVIATIONS = np.log(1.6), np.log(15), 5.0


@kernel
def find_dips(values: Floats, mean: float, half: int, period: int) -> tuple[Floats, Floats, Floats]:
    """The `_dips` in the logs of the values over their `mean`, less the short season.

    Also returns those adjusted logs, and the season.
    """
    n, sales, stops = len(values), 0, 0
    logs, sizes = np.empty(n), np.empty(n)
    for t in range(n):
        sales += values[t] > 0
        stops += t > 0 and values[t] == 0 and values[t - 1] != 0
    # However noisy its sales, a series that is hardly ever zero is out of stock when it is.
    if 25 * stops >= sales:
        return np.empty((0, 3)), logs[:0], logs[:0]
    for t in range(n):
        logs[t] = np.log(NEARLY_NOTHING if values[t] < NEARLY_NOTHING * mean else values[t] / mean)
    (level, season), count = robust_baseline(logs, half, period), 0
    for t in range(n):
        logs[t] -= season[t]
        sizes[count] = abs(logs[t] - level[t])
        count += values[t] > 0
    cap = 4 * capped_sum(sizes[:count], np.inf) / count
    noise = MEAN_TO_DEVIATION * capped_sum(sizes[:count], cap) / count
    drop = min(max(LEAST_DROP, LEAST_DEVIATIONS * noise), CERTAIN_DROP)
    return _dips(logs, max(period, 6), drop, noise), logs, season


@inner
def _dips(values: Floats, window: int, drop: float, noise: float) -> Floats:
    """A row for each dip: its first position, its end, and the level before it.

    A dip begins `drop` under the median of the `window` points before, and gets there within two
    steps. It ends at the first value that is near that level again, or with the series.
    """
    n, room, count = len(values), np.empty(window + 1), 0
    dips, t, previous, earlier = np.empty((n // 2 + 1, 3)), 0, np.nan, np.nan
    while t < n:
        if t >= window // 2 and values[t] < max(previous, earlier) - 0.75 * drop:
            before = median_of(values, max(t - window, 0), t, 1, room)
            if values[t] < before - drop:
                end, near = t + 1, before - max(2 * noise, drop / 4)
                while end < n and not values[end] > near:
                    end += 1
                dips[count, 0] = t - (values[t - 1] < near - noise)
                dips[count, 1], dips[count, 2] = end, before
                count, t, previous, earlier = count + 1, end, np.nan, np.nan
                continue
        if not np.isnan(values[t]):
            previous, earlier = values[t], previous
        t += 1
    return dips[:count]
