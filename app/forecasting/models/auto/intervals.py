"""From the members' errors to a combination's distribution: its width, its shape and its mean.

The constants were set on M3, M1 and M4's hourly and weekly series, and checked on the panels.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from app.forecasting.arrays import Floats
from app.forecasting.distributions import SHAPE_SCORES, Shaped
from app.forecasting.kernels.autoregression import correlated_variances
from app.forecasting.kernels.linear import root_mean_square, weighted_mean
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.auto.member import MemberForecast
from app.forecasting.preprocessing.transforms import LOG, SQRT, Transform

CASES_FOR_HALF_TRUST = 8
LARGEST_VARIANCE = 9  # Times the median member's.
HIGHEST_BOUND = 3
SHORT_SERIES = 30  # Points.
DRIFT_IN_ESTIMATES, DOUBT_IN_TREND = 2.0, 0.5
POINTS_PER_DEGREE_OF_FREEDOM, MOST_DEGREES_OF_FREEDOM = 2.5, 12.0
FEWEST_ERRORS, LATEST_ERRORS, ERRORS_FOR_HALF_TRUST = 60, 2_000, 200
_UPPER_95 = int(SHAPE_SCORES.searchsorted(1.96))
_LEVELS, _IS_FAR_TAIL = ndtr(SHAPE_SCORES), np.abs(SHAPE_SCORES) > 2.5


def checked_variances(forecasts: Sequence[MemberForecast], points: int) -> Floats:
    """Each member's variance, moved towards what its past errors would have given at each step.

    A member that takes noise for lasting change has errors that cancel, and one that misses a
    trend has errors that add up. The further the step, the fewer such cases the past holds.
    """
    rows = [
        (f.variance, f.impulse, correlated_variances(f.impulse, f.correlations)) for f in forecasts
    ]
    variances, impulses, seen = np.array(rows).transpose(1, 0, 2)
    ratios = seen / (impulses * impulses).cumsum(axis=1)
    trust = points / (points + CASES_FOR_HALF_TRUST * np.arange(1, seen.shape[1] + 1))
    variances = variances * np.maximum(ratios, 1e-6) ** trust
    usual = np.sort(variances, axis=0)[len(variances) // 2]
    return np.asarray(np.fmin(variances, LARGEST_VARIANCE * usual))


def with_doubt(variances: Floats, slope: float, points: int) -> Floats:
    """Wider, above all in a short series: estimates are uncertain, and a trend may stop."""
    steps, shortness = np.arange(len(variances)), SHORT_SERIES / max(points, SHORT_SERIES / 2)
    inflation = 1 + DRIFT_IN_ESTIMATES * shortness**0.5 / points * (steps + 1)
    return np.asarray(
        variances * inflation + (DOUBT_IN_TREND * min(shortness, 1) * slope * steps) ** 2
    )


def sum_variances(
    forecasts: Sequence[MemberForecast], weights: Floats, deviation: Floats, points: int
) -> Floats:
    """Those of the sum through each step, going by how the members' past errors added up."""
    rows = []
    for forecast in forecasts:
        carried = np.cumsum(forecast.impulse)
        # The errors in estimating a level and a slope are shared by all steps.
        estimates = 2 * np.cumsum(carried) ** 2 / (points * np.cumsum(carried**2))
        rows.append(correlated_variances(carried, forecast.correlations) * (1 + estimates))
    variances = weighted_mean(np.array(rows), weights)
    # The steps' `deviation` is widened for doubts that these variances already allow for.
    impulse = np.diff(np.sqrt(np.diff(variances, prepend=0).clip(0)), prepend=0)
    widening = np.cumsum(deviation / max(deviation[0], 1e-300)) / np.cumsum(
        np.sqrt(np.cumsum(impulse**2))
    )
    return np.asarray(variances / np.maximum(widening, 1) ** 2)


@lru_cache(maxsize=64)
def _student(points: int) -> Floats:
    """Student's t, by the first terms of its Cornish-Fisher expansion."""
    freedom = min(points / POINTS_PER_DEGREE_OF_FREEDOM, MOST_DEGREES_OF_FREEDOM)
    stretch = 1 + (np.minimum(SHAPE_SCORES**2, 16) + 1) / (4 * max(freedom - 1, 0.5))
    return np.asarray(SHAPE_SCORES * stretch)


def error_shape(errors: Floats, points: int, transform: Transform) -> tuple[float, Floats | None]:
    """The errors' median, and their shape about it: Student's t, moved towards their own."""
    errors = np.sort(errors[-LATEST_ERRORS:])
    if (count := len(errors)) < FEWEST_ERRORS or errors[0] == errors[-1]:
        return 0.0, None
    trust, student = count / (count + ERRORS_FOR_HALF_TRUST), _student(points)
    errors = errors - errors[count // 2]
    offset = -trust * float(errors.sum()) / count  # Only skew moves the centre, and not bias.
    if transform == LOG:  # As `distribution` draws them.
        errors = 2 * np.expm1(np.minimum(errors, 20) / 2)
    size = np.sqrt(root_mean_square(errors)) * np.sqrt(
        MEAN_TO_DEVIATION * np.abs(errors).sum() / count
    )
    own = np.interp(_LEVELS * count - 0.5, np.arange(count), errors / size)
    # No sample shows its furthest tails.
    own = np.maximum.accumulate(
        np.where(_IS_FAR_TAIL & (np.abs(own) < np.abs(SHAPE_SCORES)), SHAPE_SCORES, own)
    )
    return offset, student + trust * (own - student)


def within_reason(
    values: Floats, centre: Floats, deviation: Floats, points: int, transform: Transform
) -> Floats:
    """The `deviation`, held so that the 95% bound is a few times the highest value at most."""
    if transform.name == "none":
        return deviation
    point = transform.invert(centre)
    highest = HIGHEST_BOUND * np.maximum(point, np.fmax.reduce(values))
    room = np.sqrt(highest) - np.sqrt(point)
    room = room / (np.sqrt(point) / 2) if transform == LOG else room
    return np.asarray(np.minimum(deviation, room / _student(points)[_UPPER_95]))


def distribution(
    centre: Floats,
    deviation: Floats,
    mean: Floats,
    shape: Floats | None,
    points: int,
    transform: Transform,
) -> Shaped:
    """The errors' own `shape` holds for the noise, and Student's t for what piles up on it."""
    far, farness = (
        _student(points),
        1 - np.minimum(deviation[:1] / np.maximum(deviation, 1e-300), 1),
    )
    if transform == LOG:  # A wide interval on logs would end absurdly high.
        transform, centre = SQRT, np.sqrt(LOG.invert(centre))
        deviation = deviation * centre / 2
    return Shaped(centre, deviation, far if shape is None else shape, far, farness, transform, mean)


def mean_forecast(values: Floats, fitted: Floats, point: Floats, transform: Transform) -> Floats:
    """The mean lies as far above the `point` as the values lay above their one-step predictions.

    That excess grows with the level as the errors do on the scale of `transform`.
    """
    excess = values[-LATEST_ERRORS:] - fitted[-LATEST_ERRORS:]
    fitted = fitted[-LATEST_ERRORS:][is_known := ~np.isnan(excess)]
    if transform.name == "none" or not fitted.any():
        return point
    power, quiet = 1 - transform.power, fitted.sum() / len(fitted) / 4
    rate = excess[is_known].sum() / ((fitted + quiet) ** power).sum()
    return np.asarray(point + rate * (point + quiet) ** power)
