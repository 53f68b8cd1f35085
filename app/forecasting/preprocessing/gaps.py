"""Estimates for a series' gaps, for sums in which a gap must not count as zero."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.preprocessing.seasonal_profiles import bridge_along_seasons, usable_seasons
from app.forecasting.preprocessing.seasons import season_lengths
from app.forecasting.series.series import Series


def with_gaps_estimated(series: Series) -> Floats:
    """The values, with zeros before the first, and each later gap bridged along the seasons."""
    is_gap = np.isnan(series.values)
    if not is_gap.any():
        return series.values
    filled, first = np.zeros(len(is_gap)), int(is_gap.argmin())
    values = series.values[first:]
    if not is_gap[first:].any():
        filled[first:] = values
    elif not is_gap[first]:
        seasons = [round(season) for season in usable_seasons(season_lengths(series), values)]
        lowest = 0 if np.nanmin(values) >= 0 else -np.inf
        estimates = np.maximum(bridge_along_seasons(values, seasons), lowest)
        filled[first:] = np.where(is_gap[first:], estimates, values)
    return filled
