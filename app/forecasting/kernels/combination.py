"""The arithmetic of a combination: its members' forecasts, their weights, and their pooled spread.

The constants were set on M3, M1 and M4's hourly and weekly series, and checked on the panels.
"""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.autoregression import (
    autocorrelations,
    correlated_variances,
    one_step_errors,
)
from app.forecasting.kernels.jit import brief, inner
from app.forecasting.kernels.known import extremes
from app.forecasting.kernels.linear import add_scaled, copy_into, root_mean_square, weighted_mean
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION, capped_sum, known_sizes, ranked

LATEST_ERRORS = 4_000
FEWEST_JUDGED_POINTS, PLAINLY_WORSE = 48, 1.3
FAILED = 1.6  # Times the best error. From here on, a weight falls much faster.
CASES_TO_WIDEN, CASES_TO_NARROW = 8, 4  # With so many, the past errors get half the trust.
NOISE = 0.98  # The share of a one-step variance that every later step has for certain.
LARGEST_VARIANCE = 9  # Times the median member's.
SHORT_SERIES = 30  # Points.
DRIFT_IN_ESTIMATES, DOUBT_IN_TREND = 2.0, 0.5


class MemberForecasts(NamedTuple):
    """A row for each member, on the combination's scale."""

    fitted: Floats
    errors: Floats
    centres: Floats
    variances: Floats
    impulses: Floats
    correlations: Floats  # Of the past one-step errors, from lag 0 through the horizon.


@brief
def with_bounds(expected: Floats, variances: Floats, sigma: float, horizon: int) -> Floats:
    """What is `expected`, followed by each future step's bounds at one standard deviation."""
    length = len(expected)
    band = np.empty(length + 2 * horizon)
    copy_into(band, expected)
    for step in range(horizon):
        deviation = sigma * np.sqrt(variances[len(variances) - horizon + step])
        centre = expected[length - horizon + step]
        band[length + step], band[length + horizon + step] = centre - deviation, centre + deviation
    return band


@brief
def enter(
    forecasts: MemberForecasts,
    row: int,
    actual: Floats,
    band: Floats,
    impulse: Floats,
    own: tuple[Floats, Floats],
) -> None:
    """Fill a member's `row` from its forecast `with_bounds`.

    `own` is the values and their predictions on the member's own scale. On another, its errors
    would lean to one side, and so seem to be correlated.
    """
    n, horizon = len(actual), len(impulse)
    copy_into(forecasts.fitted[row], band[:n])
    copy_into(forecasts.centres[row], band[n : n + horizon])
    copy_into(forecasts.impulses[row], impulse)
    for step in range(horizon):
        low, high = band[n + horizon + step], band[n + 2 * horizon + step]
        forecasts.variances[row, step] = ((high - low) / 2) ** 2
    copy_into(forecasts.errors[row], one_step_errors(actual, band))
    latest = one_step_errors(*own)[-max(LATEST_ERRORS, 4 * horizon) :]
    copy_into(forecasts.correlations[row], autocorrelations(latest, horizon))


@brief
def weights_from(errors: Floats, sharpness: float, margin: float) -> Floats:
    """Members whose `errors` are within `margin` of the best count equally, and the others less."""
    (lowest, highest), weights, total = extremes(errors), np.empty(len(errors)), 0.0
    least = 1e-9 * (highest or 1.0)
    for i in range(len(errors)):
        ratio = max(lowest, least) / max(errors[i], least)
        weights[i] = min(margin * ratio, 1.0) ** sharpness * min(FAILED * ratio, 1.0) ** 4
        total += weights[i]
    for i in range(len(errors)):
        weights[i] /= total
    return weights


@brief
def weights_without_holdout(errors: Floats, impulses: Floats) -> Floats:
    """For a series too short to hold a part out. Equal weights are hard to beat there.

    A linear model's error some steps ahead is its one-step errors carried forward, so the members
    are judged by those.
    """
    members, shared, count = len(errors), errors.copy(), 0
    for t in range(errors.shape[1]):
        total = 0.0
        for i in range(members):
            shared[i, count] = errors[i, t]
            total += errors[i, t]
        count += not np.isnan(total)
    sizes = np.ones(members)
    for i in range(members if count >= FEWEST_JUDGED_POINTS else 0):
        carried = np.zeros(count)
        for lag in range(min(impulses.shape[1], count)):
            add_scaled(carried[lag:], impulses[i, lag], shared[i])
        sizes[i] = capped_sum(known_sizes(carried), np.inf)
    return weights_from(sizes, min(count / 12, 8.0), PLAINLY_WORSE)


@inner
def _checked_variances(forecasts: MemberForecasts, points: int) -> Floats:
    """Each member's variance, moved towards what its past errors would have given at each step.

    A member that takes noise for lasting change has errors that cancel, and one that misses a
    trend has errors that add up. The further the step, the fewer such cases the past holds.
    """
    variances = forecasts.variances.copy()
    (members, horizon), room = variances.shape, np.empty(len(variances))
    for i in range(members):
        impulse, expected = forecasts.impulses[i], 0.0
        seen = correlated_variances(impulse, forecasts.correlations[i])
        for step in range(horizon):
            expected += impulse[step] ** 2
            if seen[step] >= expected:
                trust = points / (points + CASES_TO_WIDEN * (step + 1))
                variances[i, step] *= (seen[step] / expected) ** trust
            else:  # Only what piles up on the noise is in doubt, and that may be next to nothing.
                trust = points / (points + CASES_TO_NARROW * (step + 1))
                piled = max(seen[step] - NOISE, (1 - NOISE) / 2) / (expected - NOISE)
                variances[i, step] *= (NOISE + (expected - NOISE) * piled**trust) / expected
    for step in range(horizon):
        for i in range(members):
            room[i] = np.inf if np.isnan(variances[i, step]) else variances[i, step]
        most = LARGEST_VARIANCE * ranked(room, members, members // 2)
        for i in range(members):
            variances[i, step] = variances[i, step] if variances[i, step] < most else most
    return variances


@brief
def pool_members(
    forecasts: MemberForecasts,
    weights: Floats,
    stages: tuple[int, int],
    points: int,
    slope: float,
    spread: float,
) -> tuple[Floats, Floats]:
    """The centre, and its deviation times `spread`.

    `weights` has a column for the steps up to the first of the `stages`, and one for those from
    the second on.
    """
    (members, horizon), (early, late) = forecasts.centres.shape, stages
    by_step = np.empty((members, horizon))
    for step in range(horizon):
        lateness = min(max((step + 1 - early) / max(late - early, 1), 0.0), 1.0)
        for i in range(members):
            by_step[i, step] = weights[i, 0] + (weights[i, 1] - weights[i, 0]) * lateness
    centre, squares = weighted_mean(forecasts.centres, by_step), np.empty((members, horizon))
    for i in range(members):
        for step in range(horizon):
            squares[i, step] = (forecasts.centres[i, step] - centre[step]) ** 2
    noise = weighted_mean(_checked_variances(forecasts, points), by_step)
    disagreement, deviation = weighted_mean(squares, by_step), np.empty(horizon)
    # Wider, above all in a short series: estimates are uncertain, and a trend may stop.
    shortness = SHORT_SERIES / max(points, SHORT_SERIES / 2)
    for step in range(horizon):
        inflation = 1 + DRIFT_IN_ESTIMATES * np.sqrt(shortness) / points * (step + 1)
        stop = DOUBT_IN_TREND * min(shortness, 1.0) * slope * step
        deviation[step] = spread * np.sqrt((noise[step] + disagreement[step]) * inflation + stop**2)
    return centre, deviation


@brief
def error_sizes(errors: Floats, latest: int) -> tuple[float, float]:
    """The deviation of the known `errors`, and that of the `latest` of them over it."""
    sizes = known_sizes(errors)
    sigma, recent = root_mean_square(sizes), capped_sum(sizes[-latest:], np.inf)
    return sigma, MEAN_TO_DEVIATION * recent / min(latest, len(sizes)) / sigma if recent else 1.0
