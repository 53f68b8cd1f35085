"""A series with its gaps bridged, on which ARIMA's orders and starting values are found quickly.

Gaps make the exact filter about twenty times dearer. Estimates never come from the stand-in.
"""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.decomposition import known_length, seasonal_indices
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.models.base import History

FEWEST_POINTS = 200  # A shorter series is quick as it is.
MOST_BRIDGED = 0.25  # Beyond this share, the bridges would decide the orders.


def stand_in(history: History, season: int, share: float = MOST_BRIDGED) -> History | None:
    """From the first known value to the last. None if it is not needed, or not to be trusted."""
    known, season = history.observations, max(season, 1)
    if known == len(history.values):
        return None
    history = history.after(int(np.argmax(~np.isnan(history.values))))
    n = known_length(history.values)
    if n < FEWEST_POINTS or n - known > share * n:
        return None
    is_gap = np.isnan(history.values[:n])

    def bridged(column: Floats) -> Floats:
        column = np.where(is_gap, np.nan, column[:n])
        usual = np.resize(seasonal_indices(column, season, False), n)
        return np.where(is_gap, bridge_gaps(column - usual) + usual, column)

    # The regressors get the same bridges, so that their effects still match the values.
    regressors = np.array([bridged(row) for row in history.regressors]).reshape(-1, n)
    return history._replace(values=bridged(history.values), regressors=regressors)
