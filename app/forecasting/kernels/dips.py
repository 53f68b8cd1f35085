"""Where a series drops suddenly, and when it is back."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.baseline import median_of
from app.forecasting.kernels.jit import brief


@brief
def find_dips(values: Floats, window: int, drop: float, noise: float) -> Floats:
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
