"""What ARIMA's orders and starting values are found on, where the series itself would be slow.

That is its latest points, with their gaps bridged, since gaps make the exact filter about twenty
times dearer. The final estimates never come from a stand-in.
"""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.decomposition import known_length, seasonal_indices
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.models.base import History

LATEST_POINTS, LATEST_CYCLES = 4_000, 8
FEWEST_POINTS = 200  # A shorter series is quick even with gaps.
MOST_BRIDGED = 0.25  # Beyond this share, the bridges would decide the orders.


def latest(history: History, season: int) -> History:
    skipped = known_length(history.values) - max(LATEST_POINTS, LATEST_CYCLES * season)
    return history.after(max(skipped, 0))


def stand_in(history: History, season: int, share: float = MOST_BRIDGED) -> History:
    """The history itself, if it needs none."""
    history, season = latest(history, season), max(season, 1)
    if (known := history.observations) == len(history.values):
        return history
    inner = history.after(int(np.argmax(~np.isnan(history.values))))
    n = known_length(inner.values)
    if n < FEWEST_POINTS or n - known > share * n:
        return history
    is_gap = np.isnan(inner.values[:n])

    def bridged(column: Floats) -> Floats:
        column = np.where(is_gap, np.nan, column[:n])
        usual = np.resize(seasonal_indices(column, season, False), n)
        return np.where(is_gap, bridge_gaps(column - usual) + usual, column)

    # The regressors get the same bridges, so that their effects still match the values.
    regressors = np.array([bridged(row) for row in inner.regressors]).reshape(-1, n)
    return inner._replace(values=bridged(inner.values), regressors=regressors)
