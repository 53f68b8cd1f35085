"""From the members' errors to a combination's distribution: its width, its shape and its mean.

The constants were set on M3, M1 and M4's hourly and weekly series, and checked on the panels.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from app.forecasting.arrays import Floats
from app.forecasting.distributions import SHAPE_SCORES, Shaped
from app.forecasting.kernels.autoregression import correlated_variances
from app.forecasting.kernels.combination import MemberForecasts
from app.forecasting.kernels.intervals import farness, mean_forecast, own_shape, within_reason
from app.forecasting.kernels.known import count_known
from app.forecasting.kernels.linear import weighted_mean
from app.forecasting.preprocessing.transforms import SQRT, Transform

POINTS_PER_DEGREE_OF_FREEDOM, MOST_DEGREES_OF_FREEDOM = 2.5, 12.0
FEWEST_ERRORS, LATEST_ERRORS, ERRORS_FOR_HALF_TRUST = 60, 2_000, 200
_UPPER_95 = int(SHAPE_SCORES.searchsorted(1.96))
_LEVELS = ndtr(SHAPE_SCORES)


def sum_variances(
    forecasts: MemberForecasts, weights: Floats, deviation: Floats, points: int
) -> Floats:
    """Those of the sum through each step, going by how the members' past errors added up."""
    rows = []
    for impulse, correlations in zip(forecasts.impulses, forecasts.correlations, strict=True):
        carried = np.cumsum(impulse)
        # The errors in estimating a level and a slope are shared by all steps.
        estimates = 2 * np.cumsum(carried) ** 2 / (points * np.cumsum(carried**2))
        rows.append(correlated_variances(carried, correlations) * (1 + estimates))
    variances = weighted_mean(np.array(rows), weights)
    # The steps' `deviation` is widened for doubts that these variances already allow for.
    impulse = np.diff(np.sqrt(np.diff(variances, prepend=0).clip(0)), prepend=0)
    widening = np.cumsum(deviation / max(deviation[0], 1e-300)) / np.cumsum(
        np.sqrt(np.cumsum(impulse**2))
    )
    return np.asarray(variances / np.maximum(widening, 1) ** 2)


@lru_cache(maxsize=4096)
def _student(points: int) -> Floats:
    """Student's t, by the first terms of its Cornish-Fisher expansion."""
    freedom = min(points / POINTS_PER_DEGREE_OF_FREEDOM, MOST_DEGREES_OF_FREEDOM)
    stretch = 1 + (np.minimum(SHAPE_SCORES**2, 16) + 1) / (4 * max(freedom - 1, 0.5))
    return np.asarray(SHAPE_SCORES * stretch)


def error_shape(errors: Floats, points: int, transform: Transform) -> tuple[float, Floats | None]:
    """The errors' median, and their shape about it: Student's t, moved towards their own."""
    if (count := min(count_known(errors), LATEST_ERRORS)) < FEWEST_ERRORS:
        return 0.0, None
    errors = errors[~np.isnan(errors)][-count:]
    errors.sort()
    if errors[0] == errors[-1]:
        return 0.0, None
    trust, student = count / (count + ERRORS_FOR_HALF_TRUST), _student(points)
    skew, own = own_shape(errors, transform.name == "log", SHAPE_SCORES, _LEVELS)
    return trust * skew, student + trust * (own - student)  # Only skew moves the centre, not bias.


def distribution(
    values: Floats,
    fitted: Floats,
    centre: Floats,
    deviation: Floats,
    shape: Floats | None,
    points: int,
    transform: Transform,
) -> tuple[Shaped, Floats]:
    """The future, and its `deviation` once that is within reason.

    `fitted` is in the units of the `values`. The errors' own `shape` holds for the noise, and
    Student's t for what piles up on it.
    """
    far, is_log, mean = _student(points), transform.name == "log", transform.invert(centre)
    point = mean
    if transform.name != "none":
        deviation = within_reason(values, point, deviation, is_log, far.item(_UPPER_95))
        mean = mean_forecast(values[-LATEST_ERRORS:], fitted[-LATEST_ERRORS:], point, is_log)
    spread, shape = deviation, far if shape is None else shape
    if is_log:  # A wide interval on logs would end absurdly high.
        transform, centre = SQRT, np.sqrt(point)
        spread = deviation * centre / 2
    return Shaped(centre, spread, shape, far, farness(deviation), transform, mean), deviation
