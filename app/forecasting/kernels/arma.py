"""A seasonal ARMA process: its lag polynomials, autocovariances and exact filter."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels import lanes
from app.forecasting.kernels.jit import inner
from app.forecasting.kernels.lanes import LaneArray, Lanes, add_log, lane, largest, splat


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
def new_arma(orders: Orders) -> Arma:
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
    )


@inner
def _step_up(coefficients: LaneArray, start: int, order: int) -> None:
    """Durbin-Levinson: take in the partial autocorrelation at coefficients[start + order]."""
    partial = coefficients[start + order]
    for j in range((order + 1) // 2):
        low, high = coefficients[start + j], coefficients[start + order - 1 - j]
        coefficients[start + j] = low - partial * high
        coefficients[start + order - 1 - j] = high - partial * low


@inner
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


@inner
def set_coefficients(arma: Arma, point: LaneArray) -> None:
    """Multiply out the seasonal and non-seasonal polynomials, and find the autocovariances."""
    p, q, P, Q, season = arma.orders
    _multiply_out(point, 0, p, p + q, P, season, -1.0, arma.ar)
    _multiply_out(point, p, q, p + q + P, Q, season, 1.0, arma.ma)
    _autocovariances(arma)


@inner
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


@inner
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


@inner
def chandrasekhar(
    arma: Arma, values: LaneArray, known: int, out: LaneArray, variances: LaneArray, gains: Floats
) -> Lanes:
    """The exact filter of a series without gaps, in time linear in the longest lag.

    Writes the standardised innovations and their variances, and returns the log-determinant.
    Values from `known` on are replaced by their forecasts, and each such step leaves in `gains`
    how its innovation would move the later ones. Morf, Sidhu and Kailath (1974); Mélard (1984).
    """
    ar, ar_lags = arma.ar, arma.ar_lags
    r = max(len(ar) - 1, len(arma.ma) - 1, 1)
    # The next r predictions, their covariance with the innovation, and the factor of its change.
    state, cross, change = arma.scratch[: r + 1], arma.scratch[r + 1 :], arma.scratch[2 * r + 1 :]
    for i in range(r):
        state[i] = splat(0.0)
        cross[i] = change[i] = arma.gamma[i + 1]
    variance = arma.gamma[0]
    precision = 1.0 / variance
    weight = lanes.sqrt(precision)
    log_total, product, settled = splat(0.0), splat(1.0), False
    for t in range(len(values)):
        if t >= known:
            values[t] = state[0]
            for i in range(r):
                gains[t - known, i] = lane(cross[i] * precision, 0)
        else:
            log_total, product = add_log(log_total, product, variance)
        error = values[t] - state[0]
        out[t], variances[t] = error * weight, variance
        correction = error * precision
        next_state = next_change = splat(0.0)
        for lag in ar_lags:
            next_state += ar[lag] * state[np.uint64(r - lag)]
            next_change += ar[lag] * change[np.uint64(r - lag)]
        state[r], change[r] = next_state, next_change
        if settled:
            for i in range(r):
                state[i] = state[i + 1] + cross[i] * correction
            continue
        alpha = change[0] * precision
        variance -= alpha * change[0]
        for i in range(r):
            covariance, shifted = cross[i], change[i + 1]
            state[i] = state[i + 1] + covariance * correction
            cross[i] = covariance - alpha * shifted
            change[i] = shifted - alpha * covariance
        precision = 1.0 / variance
        weight = lanes.sqrt(precision)
        settled = t % 4 == 3 and largest(lanes.magnitude(variance - 1.0)) < 1e-13
    return log_total + lanes.log(product)


@inner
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
