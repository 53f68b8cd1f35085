"""Differencing, and the tests that say how much of it a series needs."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import brief, inner
from app.forecasting.kernels.linear import add_scaled, dot, root_mean_square

# Level stationarity at 5% and at 1% (Kwiatkowski, Phillips, Schmidt and Shin 1992). A series that
# is already differenced must fail at 1%, since differencing twice extrapolates every recent turn.
KPSS_CRITICAL, KPSS_CRITICAL_AGAIN = 0.463, 0.739
NEIGHBOURING_CYCLES = 5


@inner
def integration_weights(d: int, D: int, season: int) -> Floats:
    """The weights in yₜ = wₜ + Σ weights[j]·yₜ₋ⱼ, where w is y differenced. The first is zero."""
    weights = np.zeros(d + D * season + 1)
    weights[0] = -1.0
    for factor in range(d + D):
        lag = 1 if factor < d else season
        for j in range(len(weights) - 1, lag - 1, -1):
            weights[j] -= weights[j - lag]
    weights[0] = 0.0
    return weights


@inner
def difference(values: Floats, integration: Floats) -> Floats:
    reach = len(integration) - 1
    result = values[reach:].copy()
    for lag in range(1, reach + 1):
        if integration[lag]:
            add_scaled(result, -integration[lag], values[reach - lag :])
    return result


@inner
def integrate(values: Floats, integration: Floats, start: int) -> None:
    """Undo differencing in place, from `start` on. Values before the first count as zero."""
    lags = np.nonzero(integration)[0]
    for t in range(start, len(values)):
        for lag in lags:
            if lag <= t:
                values[t] += integration[lag] * values[t - lag]


@brief
def bridge_gaps(values: Floats) -> Floats:
    """A copy with straight lines over the gaps, for tests and starting values, never as data."""
    result, last = values.copy(), -1
    for t in range(len(values)):
        if not np.isnan(values[t]):
            for gap in range(last + 1, t):
                share = (gap - last) / (t - last)
                before = values[last] if last >= 0 else values[t]
                result[gap] = before + share * (values[t] - before)
            last = t
    for gap in range(last + 1, len(values)):
        result[gap] = values[last]
    return result


@inner
def _standardise(values: Floats, size: float) -> Floats:
    """Centred and scaled; all zeros if it varies by no more than rounding at `size` explains."""
    result, mean = values.copy(), 0.0
    for value in values:
        mean += (value - values[0]) / len(values)
    for t in range(len(result)):
        result[t] = values[t] - values[0] - mean
    spread = root_mean_square(result)
    for t in range(len(result)):
        result[t] = result[t] / spread if spread > 1e-14 * size else 0.0
    return result


@inner
def _kpss(centred: Floats) -> float:
    n = len(centred)
    lags = int(3 * np.sqrt(n) / 13)
    long_run = dot(centred, centred)
    for lag in range(1, lags + 1):
        long_run += 2 * (1 - lag / (lags + 1)) * dot(centred[lag:], centred)
    running = squares = 0.0
    for value in centred:
        running += value
        squares += running * running
    return squares / (n * long_run)


@brief
def kpss_differences(values: Floats, D: int, season: int, most: int) -> int:
    """How many differences, after D seasonal ones, KPSS needs to accept a series as stationary."""
    size = root_mean_square(values)
    rest = difference(bridge_gaps(values), integration_weights(0, D, season))
    for d in range(most):
        centred = _standardise(rest, size)
        if len(rest) < 3 or dot(centred, centred) == 0:
            return d
        rest = difference(rest, integration_weights(1, 0, 0))
        is_straight = root_mean_square(_standardise(rest, size)) == 0
        if not is_straight and _kpss(centred) < (KPSS_CRITICAL_AGAIN if d else KPSS_CRITICAL):
            return d
    return most


@brief
def centred_average(values: Floats, season: int) -> Floats:
    """The moving average over one season, which removes it. NaN where the window does not fit."""
    half = season // 2
    result, total = np.full(len(values), np.nan), 0.0
    for t in range(len(values)):
        total += values[t]
        if t >= 2 * half:
            oldest = values[t - 2 * half]
            ends = 0.0 if season % 2 else (oldest + values[t]) / 2
            result[t - half] = (total - ends) / season
            total -= oldest
    return result


@brief
def seasonal_strength(values: Floats, season: int) -> float:
    """The share of the detrended variance that the season explains (Wang, Smith, Hyndman 2006).

    Each point is predicted from the same position in the neighbouring cycles, never from itself,
    so noise scores about zero however short the series is. Two standard errors of that score are
    taken off, which asks more of a short series.
    """
    bridged = bridge_gaps(values)
    detrended = _standardise(bridged, root_mean_square(bridged))
    trend = bridge_gaps(centred_average(detrended, season))
    for t in range(len(values)):
        detrended[t] = np.nan if np.isnan(values[t]) else detrended[t] - trend[t]
    total = unexplained = pairs = 0.0
    reach = NEIGHBOURING_CYCLES * season
    for t in range(len(values)):
        others, count = 0.0, 0
        for s in range(max(t - reach, t % season), min(t + reach + 1, len(values)), season):
            if s != t and not np.isnan(detrended[s]):
                others += detrended[s]
                count += 1
        if count and not np.isnan(detrended[t]):
            total += detrended[t] ** 2
            unexplained += (detrended[t] - others / count) ** 2 * count / (count + 1)
            pairs += count / (count + 1)
    if not total > 1e-20:
        return 0.0
    return float(1 - unexplained / total * (1 + 2 / np.sqrt(pairs)))
