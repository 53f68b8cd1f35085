"""What ETS and Theta share: the first value after a gap, and their standardised errors.

Over a gap, the level wanders unseen. Its variance, in units of the noise's, is the `doubt`.
"""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels import lanes
from app.forecasting.kernels.jit import in_place
from app.forecasting.kernels.lanes import LaneArray, Lanes, add_log, lane, splat

NO_DOUBT = 1e-12


@in_place
def split_error(error: Lanes, doubt: Lanes, alpha: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Kalman's step for the level: how far it had moved, the error that is left, the new doubt."""
    if lane(doubt, 0) < NO_DOUBT:
        return splat(0.0), error, splat(0.0)
    share = doubt / (1.0 + doubt)
    return share * error, error - share * error, share * (1.0 - alpha) * (1.0 - alpha)


@in_place
def standardise(
    values: Floats, expected: LaneArray, is_relative: bool, count: int, out: LaneArray
) -> Lanes:
    """Replace the variances in `out` by the `count` errors, and return the optimiser's factor."""
    log_total, product = splat(0.0), splat(1.0)
    for t in range(len(values)):
        if np.isnan(values[t]):
            out[t] = splat(0.0)
        elif is_relative or lane(out[t], 0) > 1:
            deviation = lanes.sqrt(out[t]) if lane(out[t], 0) > 1 else splat(1.0)
            deviation *= lanes.maximum(expected[t], 0.0) if is_relative else splat(1.0)
            out[t] = (values[t] - expected[t]) / deviation
            log_total, product = add_log(log_total, product, deviation)
        else:
            out[t] = values[t] - expected[t]
    factor = lanes.exp((log_total + lanes.log(product)) / count)
    return factor if lane(factor, 0) > 0 else splat(np.nan)
