"""What ARIMA's orders and starting values are found on, where the series itself would be slow.

That is its latest points, with their gaps bridged, since gaps make the exact filter about twenty
times dearer. The final estimates never come from a stand-in.
"""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.known import known_length
from app.forecasting.models.history import History
from app.forecasting.preprocessing.seasonal_profiles import bridge_along_seasons

LATEST_POINTS, LATEST_CYCLES = 4_000, 8
FEWEST_POINTS = 200  # A shorter series is quick even with gaps.
MOST_BRIDGED = 0.25  # Beyond this share, the bridges would decide the orders.


def latest(history: History, season: int) -> History:
    count = max(LATEST_POINTS, LATEST_CYCLES * season)
    if len(history.values) <= count:
        return history
    return history.after(history.start_of_latest(count))


def bridged(history: History, season: int, share: float = MOST_BRIDGED) -> History:
    """Up to its last value. The history itself, if it has too few or too many gaps for that."""
    if (known := history.observations) == len(history.values):
        return history
    n = known_length(history.values)
    if n < FEWEST_POINTS or n - known > share * n:
        return history
    is_gap = np.isnan(history.values[:n])

    def bridge(column: Floats) -> Floats:
        column = np.where(is_gap, np.nan, column[:n])
        return np.where(is_gap, bridge_along_seasons(column, [max(season, 1)]), column)

    # The regressors get the same bridges, so that their effects still match the values.
    regressors = np.array([bridge(row) for row in history.regressors]).reshape(-1, n)
    return history._replace(values=bridge(history.values), regressors=regressors)
