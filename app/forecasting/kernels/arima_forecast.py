"""Regression with ARIMA errors: predictions and their exact variances."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels import lanes
from app.forecasting.kernels.arima import arma_size, design, gaps_of
from app.forecasting.kernels.arma import (
    EXACT,
    Arma,
    Orders,
    chandrasekhar,
    new_arma,
    set_coefficients,
)
from app.forecasting.kernels.differencing import (
    bridge_gaps,
    difference,
    integrate,
    integration_weights,
)
from app.forecasting.kernels.jit import inner, is_past, kernel
from app.forecasting.kernels.kalman import kalman
from app.forecasting.kernels.lanes import lane, splat
from app.forecasting.kernels.linear import add_scaled, copy_into


@inner
def _response(arma: Arma, gains: Floats, integration: Floats, length: int) -> Floats:
    """How one innovation moves the series over `length` steps, given its first effects."""
    response = np.zeros(length)
    for i in range(length):
        if i <= len(gains):
            response[i] = gains[i - 1] if i else 1.0
        else:
            for lag in arma.ar_lags:
                response[i] += lane(arma.ar[lag], 0) * response[i - lag]
    integrate(response, integration, 0)
    return response


@inner
def _impulse(arma: Arma, integration: Floats, length: int) -> Floats:
    weights = np.zeros(max(len(arma.ar), len(arma.ma)))
    for i in range(len(weights)):
        weights[i] = lane(arma.ma[i], 0) if i < len(arma.ma) else 0.0
        for lag in arma.ar_lags:
            if lag <= i:
                weights[i] += lane(arma.ar[lag], 0) * weights[i - lag]
    return _response(arma, weights[1:], integration, length)


@kernel
def predict(
    values: Floats,
    regressors: Floats,
    order: tuple[int, int, int, int, int, int, int],
    trend: tuple[bool, bool],
    coefficients: Floats,
    horizon: int,
    deadline: Floats,
) -> tuple[Floats, Floats, Floats]:
    """One-step predictions followed by forecasts, their variances for unit noise, and ψ weights."""
    p, d, q, P, D, Q, season = order
    orders, integration = Orders(p, q, P, Q, season), integration_weights(d, D, season)
    n, reach, length = len(values), len(integration) - 1, len(values) + horizon
    arma, point = new_arma(orders, EXACT), lanes.from_floats(coefficients[: arma_size(orders)])
    set_coefficients(arma, point)
    columns, effect = design(regressors, trend[0], trend[1], integration, length), np.zeros(length)
    for i in range(len(columns)):
        add_scaled(effect, coefficients[len(point) + i], columns[i])
    rest = np.full(length, np.nan)
    copy_into(rest, values)
    add_scaled(rest, -1.0, effect)
    longest_lag, variances = max(p + P * season, q + Q * season, 1), np.full(length, np.nan)
    # Adding up responses is quadratic in the horizon, so a far one goes to the filter of gaps.
    is_far = horizon**2 > length * (reach + longest_lag + 10) ** 2 / 4
    gaps = gaps_of(rest, length if is_far else n, integration, deadline)
    level = bridge_gaps(rest)[0] if reach and len(gaps.steps) else 0.0
    skipped = 0 if len(gaps.steps) else reach
    source = rest if len(gaps.steps) else difference(rest, integration)
    series, out = lanes.empty(len(source)), lanes.empty(length)
    for t in range(len(source)):
        series[t] = splat(source[t] - level)
    gains = np.empty((0 if len(gaps.steps) else horizon, longest_lag))
    if len(gaps.steps):
        kalman(arma, gaps, series, out, variances, deadline)
    else:
        chandrasekhar(arma, series, n - reach, out, variances[skipped:], gains)
    for t in range(skipped, length):
        if np.isnan(rest[t]):
            rest[t] = lane(series[t - skipped], 0) + level
    impulse = _impulse(arma, integration, horizon)
    if not len(gaps.steps):
        integrate(rest, integration, n)
        _accumulate_variances(arma, gains, integration, impulse, variances[n:], deadline)
    for t in range(length):
        if t >= n:
            effect[t] += rest[t]
        elif t >= skipped:
            effect[t] += rest[t] - lane(out[t - skipped], 0) * np.sqrt(variances[t])
        else:
            effect[t] = np.nan
    least = 0.0  # Near a unit root, rounding can take a variance below what future errors give.
    for t in range(length):
        least += impulse[t - n] ** 2 if t >= n else 0.0
        variances[t] = least if variances[t] < least else variances[t]
    return effect, variances, impulse


@inner
def _accumulate_variances(
    arma: Arma,
    gains: Floats,
    integration: Floats,
    impulse: Floats,
    variances: Floats,
    deadline: Floats,
) -> None:
    """Turn the variances of future innovations into those of the forecasts, in place."""
    horizon, innovations = len(variances), variances.copy()
    for step in range(horizon):
        variances[step] = 0.0
    for step in range(horizon):
        if innovations[step] < 1 + EXACT:  # From here on, every innovation has the same response.
            carried = 0.0
            for i in range(horizon - step):
                carried += impulse[i] * impulse[i]
                variances[step + i] += carried
            return
        if step % 64 == 63 and is_past(deadline):
            return
        response = _response(arma, gains[step], integration, horizon - step)
        for i in range(horizon - step):
            variances[step + i] += innovations[step] * response[i] * response[i]
