"""What the zeros of a series say: that it was launched late, has ended, or is sparse."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.differencing import seasonal_strength
from app.forecasting.kernels.known import extremes, known_length
from app.forecasting.models.history import History
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons

SETTLED_POINTS = 6  # After this many, a first sale is a launch, and a run of zeros is an end.
SCATTERED = 0.08  # Runs of zeros for each sale.
SPARSE = 0.3  # The share of zeros from which demand is modelled as a chance and a size.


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


def has_scattered_zeros(values: Floats) -> bool:
    """As small counts have, and unlike a series that was out of stock once."""
    if extremes(values)[0] != 0:
        return False
    runs = _zero_runs(values)
    return bool(np.count_nonzero(runs) >= max(SCATTERED * len(runs), 3))


def has_ended(history: History) -> bool:
    """In a run of zeros that is far longer than any before."""
    if not history.has_zero or history.lowest != 0:
        return False
    runs = _zero_runs(history.values)
    return bool(runs[-1] >= max(SETTLED_POINTS, 2 * runs[:-1].max(initial=0)))


def is_sparse(history: History) -> bool:
    """Often zero between its sales, and not because of a season, as sunshine is."""
    values = history.values
    if not history.has_zero or history.lowest != 0:
        return False
    runs = _zero_runs(values)
    zeros = int(runs[:-1].sum() if has_ended(history) else runs.sum())
    if zeros < (SPARSE if has_scattered_zeros(values) else 0.5) * (zeros + len(runs) - 1):
        return False
    seasons = usable_seasons(history.seasons, values)
    return not any(seasonal_strength(values, round(season)) > 0.3 for season in seasons)
