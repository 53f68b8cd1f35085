"""What the zeros of a series say: that it was launched late, has ended, or is sparse."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.decomposition import known_length
from app.forecasting.kernels.differencing import seasonal_strength
from app.forecasting.kernels.linear import regress, root_mean_square
from app.forecasting.models.base import History
from app.forecasting.profiles import usable_seasons

SETTLED_POINTS = 6  # After this many, a first sale is a launch, and a run of zeros is an end.


def launch(history: History) -> int:
    """The position of the first sale, if the zeros before it are too many for chance. Else 0."""
    if history.values[0] > 0:
        return 0
    is_sale = np.abs(history.values[: known_length(history.values)]) > 0
    first = int(is_sale.argmax())
    is_launch = len(is_sale) - first >= SETTLED_POINTS and first * is_sale[first:].mean() > 4
    return first if is_launch else 0


def is_sparse(history: History) -> bool:
    """Zero for good or mostly zero, and not because of regressors, or a season as sunshine is."""
    values, count = history.values, history.observations
    if not history.has_zero or np.fmin.reduce(values) != 0:
        return False
    *earlier, latest = (
        np.diff(np.flatnonzero(np.r_[True, values[~np.isnan(values)] != 0, True])) - 1
    )
    if latest >= max(SETTLED_POINTS, 2 * max(earlier, default=0)):
        return _explained_share(np.sign(values), history) < 0.5
    seasons = usable_seasons(history.seasons, values)
    if 2 * np.count_nonzero(values == 0) < count:
        return False
    if any(seasonal_strength(values, round(season)) > 0.3 for season in seasons):
        return False
    # By chance, the count times the share is a chi-square, which seldom comes near this bound.
    return _explained_share(values, history) < min((2 * len(history.names) + 12) / count, 0.5)


def _explained_share(values: Floats, history: History) -> float:
    """The R² of the history's regressors."""
    if not history.names:
        return 0.0
    known = np.flatnonzero(~np.isnan(values))
    centred = values[known] - values[known].mean()
    columns = np.vstack([np.ones(len(known)), history.regressors.take(known, axis=1)])
    spread = root_mean_square(centred)
    return 1 - (root_mean_square(regress(centred, columns)[1]) / spread) ** 2 if spread else 0.0
