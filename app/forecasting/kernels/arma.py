"""A seasonal ARMA process: its lag polynomials, autocovariances and exact filter."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels import lanes
from app.forecasting.kernels.jit import in_place, inner
from app.forecasting.kernels.lanes import LaneArray, Lanes, add_log, lane, largest, splat

EXACT = 1e-13  # The `leeway` that changes no digit of a result.


class Orders(NamedTuple):
    """Parameters are always in this sequence: AR, MA, seasonal AR, seasonal MA."""

    p: int
    q: int
    P: int
    Q: int
    season: int


class Arma(NamedTuple):
    """wₜ = Σ ar[j]·wₜ₋ⱼ + Σ ma[j]·εₜ₋ⱼ with unit noise, and the room that filtering it takes."""

    orders: Orders
    ar_lags: Integers  # The lags above zero at which `ar` is not zero.
    ma_lags: Integers
    ar: LaneArray
    ma: LaneArray
    gamma: LaneArray  # Autocovariances from lag 0.
    scratch: LaneArray
    leeway: float  # A filter has settled once its variance is this near the noise's.


@inner
def _product_lags(order: int, seasonal_order: int, season: int) -> Integers:
    lags, count = np.empty((order + 1) * (seasonal_order + 1), np.int64), 0
    for cycle in range(seasonal_order + 1):
        for lag in range(cycle * season, cycle * season + order + 1):
            if lag > (lags[count - 1] if count else 0):
                lags[count] = lag
                count += 1
    return lags[:count]


@inner
def new_arma(orders: Orders, leeway: float) -> Arma:
    p, q = orders.p + orders.P * orders.season, orders.q + orders.Q * orders.season
    size = max(p, q) + 3
    room = lanes.zeros(p + q + 2 + 6 * size)
    return Arma(
        orders,
        _product_lags(orders.p, orders.P, orders.season),
        _product_lags(orders.q, orders.Q, orders.season),
        room[: p + 1],
        room[p + 1 : p + q + 2],
        room[p + q + 2 : p + q + 2 + size],
        room[p + q + 2 + size :],
        leeway,
    )


@in_place
def _step_up(coefficients: LaneArray, start: int, order: int) -> None:
    """Durbin-Levinson: take in the partial autocorrelation at coefficients[start + order]."""
    partial = coefficients[start + order]
    for j in range((order + 1) // 2):
        low, high = coefficients[start + j], coefficients[start + order - 1 - j]
        coefficients[start + j] = low - partial * high
        coefficients[start + order - 1 - j] = high - partial * low


@in_place
def partials_to_coefficients(orders: Orders, point: LaneArray) -> None:
    """Map the open unit cube onto the stationary, invertible models, in place (Jones 1980)."""
    start = 0
    for part in range(4):
        for order in range(1, orders[part]):
            _step_up(point, start, order)
        if part % 2:
            for j in range(start, start + orders[part]):
                point[j] *= -1.0
        start += orders[part]


@in_place
def set_coefficients(arma: Arma, point: LaneArray) -> None:
    """Multiply out the seasonal and non-seasonal polynomials, and find the autocovariances."""
    p, q, P, Q, season = arma.orders
    _multiply_out(point, 0, p, p + q, P, season, -1.0, arma.ar)
    _multiply_out(point, p, q, p + q + P, Q, season, 1.0, arma.ma)
    _autocovariances(arma)


@in_place
def _multiply_out(
    point: LaneArray,
    start: int,
    order: int,
    seasonal_start: int,
    seasonal_order: int,
    season: int,
    sign: float,
    out: LaneArray,
) -> None:
    for lag in range(len(out)):
        out[lag] = splat(0.0)
    out[0] = splat(1.0)
    for i in range(order):
        out[i + 1] = point[start + i]
    for cycle in range(1, seasonal_order + 1):
        seasonal = point[seasonal_start + cycle - 1]
        out[cycle * season] += seasonal
        for i in range(order):
            out[cycle * season + i + 1] += sign * seasonal * point[start + i]


@in_place
def _autocovariances(arma: Arma) -> None:
    """Those of the AR part by Levinson's recursion, run down and up, then the MA part applied."""
    ar, ma, gamma = arma.ar, arma.ma, arma.gamma
    p, q = len(ar) - 1, len(ma) - 1
    partials, pure = arma.scratch[:p], arma.scratch[p:]
    for j in range(p):
        partials[j] = ar[j + 1]
    variance = splat(1.0)
    for order in range(p - 1, -1, -1):
        partial = partials[order]
        inflation = 1.0 / (1.0 - partial * partial)
        variance *= inflation
        for j in range((order + 1) // 2):
            low, high = partials[j], partials[order - 1 - j]
            partials[j] = (low + partial * high) * inflation
            partials[order - 1 - j] = (high + partial * low) * inflation
    pure[0] = variance
    for order in range(p):
        _step_up(partials, 0, order)
        total = splat(0.0)
        for j in range(order, -1, -1):
            total += partials[j] * pure[order - j]
        pure[order + 1] = total
    for k in range(p + 1, len(gamma) + q):
        total = splat(0.0)
        for lag in arma.ar_lags:
            total += ar[lag] * pure[k - lag]
        pure[k] = total
    # With x the pure AR process: first cov(wₜ₊ₖ, xₜ), then cov(wₜ₊ₖ, wₜ).
    mixed = arma.scratch[len(arma.scratch) - len(gamma) - q :]
    for k in range(len(mixed) - 1, -1, -1):
        total = pure[k]
        for lag in arma.ma_lags:
            total += ma[lag] * pure[abs(k - lag)]
        mixed[k] = total
    for k in range(len(gamma)):
        total = mixed[k]
        for lag in arma.ma_lags:
            total += ma[lag] * mixed[k + lag]
        gamma[k] = total


@in_place
def chandrasekhar(
    arma: Arma, values: LaneArray, known: int, out: LaneArray, variances: Floats, gains: Floats
) -> Lanes:
    """The exact filter of a series without gaps, in time linear in the longest lag.

    Writes the standardised innovations and lane 0's variances, and returns the log-determinant.
    Values from `known` on are replaced by their forecasts. Until the filter settles, each such
    step leaves in `gains` how its innovation would move the later ones. Morf, Sidhu and Kailath
    (1974); Mélard (1984).
    """
    ar, ar_lags, p, q = arma.ar, arma.ar_lags, len(arma.ar) - 1, len(arma.ma) - 1
    r = max(p, q, 1)
    # The next r predictions, their covariance with the innovation, and the factor of its change.
    state, cross, change = arma.scratch[: r + 1], arma.scratch[r + 1 :], arma.scratch[2 * r + 1 :]
    for i in range(r):
        state[i] = splat(0.0)
        cross[i] = change[i] = arma.gamma[i + 1]
    variance = arma.gamma[0]
    log_total, product, calm = splat(0.0), splat(1.0), 0
    for t in range(len(values)):
        calm += largest(variance) < 1 + arma.leeway
        if calm > q and t >= p:
            _filter_settled(arma, values, t, known, out, variances)
            break
        precision = 1.0 / variance
        if t >= known:
            values[t] = state[0]
            for i in range(r):
                gains[t - known, i] = lane(cross[i] * precision, 0)
        else:
            log_total, product = add_log(log_total, product, variance)
        error = values[t] - state[0]
        out[t], variances[t] = error * lanes.sqrt(precision), lane(variance, 0)
        correction, alpha = error * precision, change[0] * precision
        variance -= alpha * change[0]
        next_state = next_change = splat(0.0)
        for lag in ar_lags:
            next_state += ar[lag] * state[np.uint64(r - lag)]
            next_change += ar[lag] * change[np.uint64(r - lag)]
        state[r], change[r] = next_state, next_change
        for i in range(min(r, len(values) - t)):  # No step is left for the others.
            covariance, shifted = cross[i], change[i + 1]
            state[i] = state[i + 1] + covariance * correction
            cross[i] = covariance - alpha * shifted
            change[i] = shifted - alpha * covariance
    return log_total + lanes.log(product)


@in_place
def _filter_settled(
    arma: Arma, values: LaneArray, first: int, known: int, out: LaneArray, variances: Floats
) -> None:
    """Once the last innovations are the noise itself, the model's equation gives the next."""
    ar, ma, ma_lags = arma.ar, arma.ma, arma.ma_lags
    for t in range(first, len(values)):
        expected = splat(0.0)
        for lag in arma.ar_lags:
            expected += ar[np.uint64(lag)] * values[np.uint64(t - lag)]
        for j in range(len(ma_lags) - 1, -1, -1):  # The latest last, as it is the last to be ready.
            lag = ma_lags[np.uint64(j)]
            expected += ma[np.uint64(lag)] * out[np.uint64(t - lag)]
        if t >= known:
            values[t] = expected
        out[t], variances[t] = values[t] - expected, 1.0


@in_place
def step_down(ar: Floats) -> bool:
    """Turn AR coefficients into partial autocorrelations in place. False if not stationary."""
    for order in range(len(ar) - 1, -1, -1):
        partial = ar[order]
        if not abs(partial) < 1:
            return False
        for j in range((order + 1) // 2):
            low, high = ar[j], ar[order - 1 - j]
            ar[j] = (low + partial * high) / (1 - partial * partial)
            ar[order - 1 - j] = (high + partial * low) / (1 - partial * partial)
    return True


@inner
def has_root_within(coefficients: Floats, sign: float, radius: float) -> bool:
    """Whether 1 + sign·Σ coefficients[j]·zʲ⁺¹ has a root with |z| ≤ radius (Schur-Cohn)."""
    scaled = np.empty(len(coefficients))
    for j in range(len(scaled)):
        scaled[j] = -sign * coefficients[j] * radius ** (j + 1)
    return not step_down(scaled)
