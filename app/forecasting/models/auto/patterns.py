"""Series that `auto` continues as they are, without a combination."""

import numpy as np

from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.known import changes_over, extremes
from app.forecasting.kernels.linear import regress, root_mean_square
from app.forecasting.models.auto.zeros import is_sparse
from app.forecasting.models.history import History
from app.forecasting.models.naive import RandomWalk
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons

FEWEST_REPEATS = 5
PLAIN_REPEAT = 0.5  # The changes from season to season, over the swings within one.
LEAST_DEVIATION = 0.9  # Also over those swings. Both were set on the ends of M3's monthly series.


def exact_pattern(history: History) -> RandomWalk | None:
    """A constant, a line or a season that repeats exactly."""
    rounding = 1e-13 * max(map(abs, extremes(history.values)))
    for lag in (1, *[int(season) for season in history.seasons if season.is_integer()]):
        count, drift, spread = changes_over(history.values, lag)
        if count >= max(lag, 2) and spread <= rounding:
            return RandomWalk(lag=lag, drift=drift if abs(drift) > rounding else None, sigma=0.0)
    return None


def second_cycle(history: History) -> RandomWalk | None:
    """The last season again, where it is too early for a profile, yet it plainly repeats."""
    values, usable = history.values, usable_seasons(history.seasons, history.values)
    # A combination with the shorter seasons does better, unless the series is sparse to it.
    if usable == history.seasons or (usable and not is_sparse(history)):
        return None
    lag = round(next(season for season in history.seasons if season not in usable))
    count, drift, _ = changes_over(values, lag)
    if count < max(FEWEST_REPEATS, lag / 4):
        return None
    line = np.array([np.ones(len(values)), np.arange(len(values))], np.float64)
    about_line = root_mean_square(regress(bridge_gaps(values), line)[1])
    swings = min(about_line, root_mean_square(values[lag:] - np.nanmean(values[lag:])))
    noise = float(np.nanstd(values[lag:] - values[:-lag]))
    if not noise < PLAIN_REPEAT * swings:
        return None
    # So few changes say little of their spread, and were picked for being small.
    sigma = max(noise * (count + 1) / (count - 3), LEAST_DEVIATION * swings)
    return RandomWalk(lag=lag, drift=drift, sigma=sigma)
