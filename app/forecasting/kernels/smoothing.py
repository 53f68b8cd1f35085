"""What ETS and Theta share: the first value after a gap, and the scale of their errors.

Over a gap, the level wanders unseen. Its variance, in units of the noise's, is the `doubt`.
"""

import numpy as np

from app.forecasting.kernels import lanes
from app.forecasting.kernels.jit import in_place
from app.forecasting.kernels.lanes import Lanes, lane, splat

NO_DOUBT = 1e-12


@in_place
def split_error(error: Lanes, doubt: Lanes, alpha: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Kalman's step for the level: how far it had moved, the error that is left, the new doubt."""
    if lane(doubt, 0) < NO_DOUBT:
        return splat(0.0), error, splat(0.0)
    share = doubt / (1.0 + doubt)
    return share * error, error - share * error, share * (1.0 - alpha) * (1.0 - alpha)


@in_place
def deviation_after(doubt: Lanes) -> Lanes:
    return lanes.sqrt(1.0 + doubt) if lane(doubt, 0) >= NO_DOUBT else splat(1.0)


@in_place
def error_factor(log_total: Lanes, product: Lanes, count: int) -> Lanes:
    """The geometric mean of `count` deviations, from their `add_log`. NaN unless it is positive."""
    factor = lanes.exp((log_total + lanes.log(product)) / count)
    return factor if lane(factor, 0) > 0 else splat(np.nan)
