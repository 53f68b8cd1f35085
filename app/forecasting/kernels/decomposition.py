"""Classical decomposition: a moving-average trend, and what the season adds to it."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.differencing import bridge_gaps, centred_average
from app.forecasting.kernels.jit import brief


@brief
def seasonal_indices(values: Floats, season: int, multiplicative: bool) -> Floats:
    """Each position's average ratio to the trend, or difference from it, from the first value's."""
    trend = centred_average(bridge_gaps(values), season)
    if len(values) < 2 * season:
        trend = bridge_gaps(trend)
    indices, counts = np.zeros(season), np.zeros(season)
    for t in range(len(values)):
        effect = values[t] / trend[t] - 1 if multiplicative else values[t] - trend[t]
        if np.isfinite(effect):
            indices[t % season] += effect
            counts[t % season] += 1
    mean = 0.0
    for i in range(season):
        indices[i] /= max(counts[i], 1)
        mean += indices[i] / season
    for i in range(season):
        indices[i] = (1 + indices[i]) / (1 + mean) if multiplicative else indices[i] - mean
    return indices
