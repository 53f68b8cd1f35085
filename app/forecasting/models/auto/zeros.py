"""What the zeros of a series say: that it was launched late, has ended, or is sparse."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.decomposition import known_length
from app.forecasting.kernels.differencing import seasonal_strength
from app.forecasting.kernels.linear import regress, root_mean_square
from app.forecasting.models.history import History
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons

SETTLED_POINTS = 6  # After this many, a first sale is a launch, and a run of zeros is an end.


def _zero_runs(values: Floats) -> Integers:
    """How many zeros there are before each other value, and after the last."""
    is_sale = np.concatenate([[True], values[~np.isnan(values)] != 0, [True]])
    return np.diff(np.flatnonzero(is_sale)) - 1


def launch(history: History) -> int:
    """The position of the first sale, if the zeros before it are no chance and no off-season."""
    if history.values[0] > 0:
        return 0
    is_sale = np.abs(history.values[: known_length(history.values)]) > 0
    first, runs = int(is_sale.argmax()), _zero_runs(history.values)
    is_launch = len(is_sale) - first >= SETTLED_POINTS and runs[0] * is_sale[first:].mean() > 4
    return first if is_launch and runs[0] > runs[1:-1].max(initial=0) else 0


def is_sparse(history: History) -> bool:
    """Zero for good or mostly zero, and not because of regressors, or a season as sunshine is."""
    values, count = history.values, history.observations
    if not history.has_zero or np.fmin.reduce(values) != 0:
        return False
    runs = _zero_runs(values)
    if runs[-1] >= max(SETTLED_POINTS, 2 * runs[:-1].max(initial=0)):
        chance = _by_regressors(np.sign(values), history)
        return bool(chance[-runs[-1] :].mean() >= chance.mean() / 5)
    if 2 * np.count_nonzero(values == 0) < count:
        return False
    seasons = usable_seasons(history.seasons, values)
    if any(seasonal_strength(values, round(season)) > 0.3 for season in seasons):
        return False
    if not history.names:
        return True
    known = values[~np.isnan(values)]
    explained = root_mean_square(_by_regressors(values, history) - known.mean())
    # By chance, the count times R² is a chi-square, which seldom comes near this bound.
    bound = min((2 * len(history.names) + 12) / count, 0.5)
    return bool(explained <= np.sqrt(bound) * root_mean_square(known - known.mean()))


def _by_regressors(values: Floats, history: History) -> Floats:
    """The least-squares fit of the known values by a constant and the history's regressors."""
    known = np.flatnonzero(~np.isnan(values))
    columns = np.array([np.ones(len(known)), *(row[known] for row in history.regressors)])
    return np.asarray(values[known] - regress(values[known], columns)[1])
