"""The exact filter of an ARIMA series with gaps.

Gaps break the time invariance that the Chandrasekhar recursions need, and differencing would
spread them. So this Kalman filter works on the undifferenced series and skips what is missing.
Its state is the last values that differencing reaches, then the next predictions of the
differenced series. The values before the start are diffuse (Koopman 1997), so that without gaps
the likelihood is that of the differenced series.
"""

from typing import Any, NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels import lanes
from app.forecasting.kernels.arma import Arma
from app.forecasting.kernels.jit import in_place, inner, is_past
from app.forecasting.kernels.lanes import LaneArray, Lanes, add_log, largest, splat

# What each time step is to the filter. From zero up, it is the row of a diffuse step's gain.
OBSERVED, MISSING, UNKNOWABLE = -1, -2, -3


class Gaps(NamedTuple):
    """What the pattern of gaps decides, whatever the coefficients are."""

    steps: Integers  # Empty for a series without gaps.
    diffuse_gains: Floats
    integration: Floats  # yₜ = wₜ + Σ integration[j]·yₜ₋ⱼ, for j from 1.


@inner
def find_gaps(values: Floats, integration: Floats, deadline: Floats) -> Gaps:
    """Find the observations that are used up in pinning down the values before the start."""
    reach = len(integration) - 1
    steps, gains = np.empty(len(values), np.int64), np.zeros((reach, reach + 1))
    diffuse, used, started = np.zeros((reach + 1, reach + 1)), 0, False
    for i in range(reach):
        diffuse[i, i] = 1.0
    for t in range(len(values)):
        missing = np.isnan(values[t])
        steps[t] = MISSING if missing else OBSERVED
        started = started or not missing
        if used == reach or (reach > 24 and is_past(deadline)):
            continue
        if not started:
            steps[t] = UNKNOWABLE
            continue
        for i in range(reach + 1):
            total = 0.0
            for lag in range(1, reach + 1):
                if integration[lag]:
                    total += integration[lag] * diffuse[i, reach - lag]
            diffuse[i, reach] = diffuse[reach, i] = total
        variance = diffuse[reach, reach]
        gain = np.zeros(reach + 1)
        if variance > 1e-7 and missing:
            steps[t] = UNKNOWABLE
        elif variance > 1e-7:
            gain = gains[used]
            for i in range(reach + 1):
                gain[i] = diffuse[i, reach] / variance
            steps[t] = used
            used += 1
        for i in range(reach):
            for j in range(reach):
                diffuse[i, j] = diffuse[i + 1, j + 1] - gain[i + 1] * gain[j + 1] * variance
    return Gaps(steps, gains, integration)


@in_place
def _at(i: Any, j: Any) -> np.uint64:
    """Where a symmetric matrix, packed by its lower rows, keeps the entry (i, j)."""
    return np.uint64(max(i, j) * (max(i, j) + 1) // 2 + min(i, j))


@inner
def _start(arma: Arma, reach: int, size: int) -> tuple[LaneArray, LaneArray]:
    """How one shock moves the state, and the stationary covariance of the predictions."""
    shock, covariance = lanes.zeros(size), lanes.zeros(size * (size + 1) // 2)
    for i in range(size - reach):
        total = arma.ma[i] if i < len(arma.ma) else splat(0.0)
        for lag in arma.ar_lags:
            if lag <= i:
                total += arma.ar[lag] * shock[reach + i - lag]
        shock[reach + i] = total
        covariance[_at(reach + i, reach)] = arma.gamma[i]
    for i in range(reach + 1, size):
        for j in range(reach + 1, i + 1):
            covariance[_at(i, j)] = covariance[_at(i - 1, j - 1)] - shock[i - 1] * shock[j - 1]
    return shock, covariance


@in_place
def _list_uncertain_rows(steps: Integers, t: int, now: int, room: Integers) -> int:
    """List and count the state's rows that have a variance at `t`: all but the observed values."""
    count = 0
    for i in range(len(room)):
        if i >= now or t - now + i < 0 or steps[t - now + i] < OBSERVED:
            room[count] = i
            count += 1
    return count


@in_place
def _advance_covariance(
    arma: Arma,
    covariance: LaneArray,
    gain: LaneArray,
    half: LaneArray,
    shock: LaneArray,
    rows: Integers,
) -> None:
    """P ← T·(P − gain·halfᵀ − half·gainᵀ)·Tᵀ + shock·shockᵀ, for the new state's `rows`."""
    last = len(shock) - 1
    for count in range(1, len(rows)):
        i = rows[count - 1]
        row, below = _at(i, 0), _at(i + 1, 1)
        own_gain, own_half, own_shock = gain[i + 1], half[i + 1], shock[i]
        for k in range(count):
            j = np.uint64(rows[k])
            after = j + np.uint64(1)
            kept = covariance[below + j] + own_shock * shock[j]
            covariance[row + j] = kept - own_gain * half[after] - own_half * gain[after]
    for j in rows:
        total = splat(0.0)
        for lag in arma.ar_lags:
            total += arma.ar[lag] * covariance[_at(last - lag, j)]
        covariance[_at(last, j)] = total


@in_place
def _covariance_with_value(
    covariance: LaneArray, integration: Floats, rows: Integers, out: LaneArray
) -> None:
    """Undo differencing in the present value's row, and copy that row to `out`."""
    now = len(integration) - 1
    for i in rows:
        out[i] = covariance[_at(i, now)]
    for j in rows:
        if j < now and integration[now - j]:
            for i in rows:
                out[i] += integration[now - j] * covariance[_at(i, j)]
    for j in rows:
        if j < now:
            out[now] += integration[now - j] * out[j]
    for i in rows:
        covariance[_at(i, now)] = out[i]


@inner
def kalman(
    arma: Arma,
    gaps: Gaps,
    values: LaneArray,
    out: LaneArray,
    variances: Floats,
    deadline: Floats,
) -> Lanes:
    """Write standardised innovations and lane 0's variances, and return the log-determinant.

    Missing values are replaced by their predictions. The variance is NaN where the earlier
    observations say nothing about a value.
    """
    steps, integration = gaps.steps, gaps.integration
    now = len(integration) - 1  # The present value's place in the state.
    size = now + max(len(arma.ar), len(arma.ma) + 1)
    shock, covariance = _start(arma, now, size)
    state, gain, half = lanes.zeros(size), lanes.zeros(size), lanes.zeros(size)
    lags, room = np.nonzero(integration)[0], np.arange(size)
    log_total, product = splat(0.0), splat(1.0)
    first, count, calm = 0, size, 0
    while steps[first] == UNKNOWABLE:
        out[first], variances[first] = splat(0.0), np.nan
        first += 1
    for t in range(first, len(values)):
        if (t % 256 == 255 or size > 200) and is_past(deadline):
            return splat(np.nan)
        step, rows = steps[t], room[:count]
        for lag in lags:
            state[now] += integration[lag] * state[now - lag]
        calm = calm if step == OBSERVED else 0
        is_settled = calm > size
        variance = splat(1.0)
        if not is_settled:
            _covariance_with_value(covariance, integration, rows, half)
            variance = half[now]
            precision = 1.0 / variance if step == OBSERVED else splat(0.0)
            for i in rows:
                is_diffuse = step >= 0 and i <= now
                gain[i] = splat(gaps.diffuse_gains[step, i]) if is_diffuse else half[i] * precision
                half[i] -= 0.5 * gain[i] * variance
        if step < OBSERVED:
            values[t] = state[now]
        error = values[t] - state[now]
        out[t] = error / lanes.sqrt(variance) if step == OBSERVED else splat(0.0)
        variances[t] = lanes.lane(variance, 0) if step in (OBSERVED, MISSING) else np.nan
        if step == OBSERVED:
            log_total, product = add_log(log_total, product, variance)
        for i in rows:
            state[i] += gain[i] * error
        for i in range(size - 1):
            state[i] = state[i + 1]
        state[size - 1] = splat(0.0)
        for lag in arma.ar_lags:
            state[size - 1] += arma.ar[lag] * state[size - 1 - lag]
        if not is_settled:
            count = _list_uncertain_rows(steps, t + 1, now, room)
            _advance_covariance(arma, covariance, gain, half, shock, room[:count])
            calm = calm + 1 if largest(variance) < 1 + arma.leeway else 0
    return log_total + lanes.log(product)
