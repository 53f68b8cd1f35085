"""The search over ARIMA orders of Hyndman and Khandakar (2008), whole inside one kernel."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.arima import (
    Estimate,
    Sample,
    arma_size,
    coefficients_at,
    conclude,
    design,
    maximise,
    prepare,
)
from app.forecasting.kernels.arma import Orders, has_root_within
from app.forecasting.kernels.criteria import criteria
from app.forecasting.kernels.differencing import integration_weights
from app.forecasting.kernels.jit import in_place, inner, is_past, kernel

# The columns of the table of candidates, after p, q, P and Q.
CONSTANT, LOG_LIKELIHOOD, PARAMETERS, COUNT, SCORE, VERDICT = 4, 5, 6, 7, 8, 9
ACCEPTED, NEAR_UNIT_ROOT, TOO_FEW_POINTS, NO_LIKELIHOOD = 0, 1, 2, 3

MIN_ROOT = 1.01
MAX_STEPWISE_MODELS = 94
MAX_EXHAUSTIVE_ORDER = 5  # p + q + P + Q, as in R's auto.arima.
SEARCH_TOLERANCE = 3e-2
WINNER_TOLERANCE = 1e-5

# (p, q, P, Q) of the starting models, and the moves from the best model so far.
_STARTS = np.array([(2, 2, 1, 1), (0, 0, 0, 0), (1, 0, 1, 0), (0, 1, 0, 1)])
_PAIRS = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]
_MOVES = np.array([(0, 0, *pair) for pair in _PAIRS] + [(*pair, 0, 0) for pair in _PAIRS])


class _Search(NamedTuple):
    samples: tuple[Sample, Sample]  # Without and with the constant.
    limits: Orders
    criterion: int
    table: Floats
    points: Floats  # Each candidate's peak, for its neighbours to start from.
    progress: np.ndarray  # The number of candidates so far, and the row of the best.
    deadline: Floats
    is_rough: bool


@in_place
def _orders_in(row: Floats, season: int) -> Orders:
    return Orders(int(row[0]), int(row[1]), int(row[2]), int(row[3]), season)


@inner
def _is_near_unit_root(orders: Orders, point: Floats) -> bool:
    coefficients, start = coefficients_at(orders, point), 0
    for part in range(4):
        radius = MIN_ROOT ** (min(orders.season, 12) if part >= 2 else 1)
        sign = 1.0 if part % 2 else -1.0
        if has_root_within(coefficients[start : start + orders[part]], sign, radius):
            return True
        start += orders[part]
    return False


@in_place
def _try(search: _Search, orders: Orders, constant: int) -> bool:
    """Fit a candidate unless it is out of range or was tried. True if it is the new best."""
    table, count, best = search.table, search.progress[0], search.progress[1]
    for part in range(4):
        if not 0 <= orders[part] <= search.limits[part]:
            return False
    for earlier in range(count):
        if table[earlier, CONSTANT] == constant and _orders_in(table[earlier], orders[4]) == orders:
            return False
    if count == len(table) or (count and is_past(search.deadline)):
        return False
    search.progress[0] += 1
    sample, row = search.samples[constant], table[count]
    point = search.points[count, : arma_size(orders) + len(sample.columns)]
    start = best_start = 0
    for part in range(4):
        row[part] = orders[part]
        if best >= 0:
            for j in range(min(orders[part], int(table[best, part]))):
                point[start + j] = search.points[best, best_start + j]
            best_start += int(table[best, part])
        start += orders[part]
    parameters = arma_size(orders) + 1
    for is_kept in sample.kept:
        parameters += is_kept
    row[CONSTANT], row[PARAMETERS], row[COUNT] = constant, parameters, sample.observations
    row[LOG_LIKELIHOOD], row[SCORE], row[VERDICT] = np.nan, np.inf, TOO_FEW_POINTS
    is_exact = sample.scale == 0 and sample.observations >= parameters
    if sample.observations <= parameters + 1 and not is_exact:
        return False
    penalty = criteria(0.0, parameters, sample.observations)[search.criterion]
    to_beat = table[best, SCORE] if best >= 0 else np.inf
    rival = (penalty - to_beat) / 2
    row[LOG_LIKELIHOOD] = maximise(
        sample, orders, point, SEARCH_TOLERANCE, search.deadline, rival, search.is_rough
    )
    if row[LOG_LIKELIHOOD] == -np.inf:
        row[VERDICT] = NO_LIKELIHOOD
    elif _is_near_unit_root(orders, point):
        row[VERDICT] = NEAR_UNIT_ROOT
    else:
        score = penalty - 2 * row[LOG_LIKELIHOOD]
        row[SCORE], row[VERDICT] = score if sample.scale else -np.inf, ACCEPTED
    if row[SCORE] < to_beat:
        search.progress[1] = count
        return True
    return False


@in_place
def _step(search: _Search, constants: tuple[int, int]) -> bool:
    """Try the best model's neighbours until one beats it."""
    best = search.table[search.progress[1]]
    (p, q, P, Q, season), constant = _orders_in(best, search.limits.season), int(best[CONSTANT])
    for move in _MOVES:
        if _try(
            search, Orders(p + move[0], q + move[1], P + move[2], Q + move[3], season), constant
        ):
            return True
    return _try(search, Orders(p, q, P, Q, season), constants[0] + constants[1] - constant)


@kernel
def search_orders(
    values: Floats,
    regressors: Floats,
    limits: tuple[int, int, int, int, int, int, int],
    constants: tuple[int, int],
    criterion: int,
    stepwise: bool,
    is_rough: bool,
    deadline: Floats,
) -> tuple[Floats, int, Estimate]:
    """The table of candidates, the row of the best (-1 if none is sound), and its estimate.

    `limits` is (max p, d, max q, max P, D, max Q, season). `constants` is the least and the most
    of {0: without, 1: with} that a candidate may be. If `is_rough`, the candidates'
    likelihoods are approximate, and the estimate has no standard errors.
    """
    max_p, d, max_q, max_P, D, max_Q, season = limits
    integration, n = integration_weights(d, D, season), len(values)
    samples = (
        prepare(values, design(regressors, False, False, integration, n), integration, deadline),
        prepare(values, design(regressors, True, False, integration, n), integration, deadline),
    )
    most = Orders(max_p, max_q, max_P, max_Q, season)
    rows = MAX_STEPWISE_MODELS if stepwise else 2 * (MAX_EXHAUSTIVE_ORDER + 1) ** 3
    table = np.zeros((rows, VERDICT + 1))
    points = np.zeros((rows, arma_size(most) + 1 + len(regressors)))
    search = _Search(samples, most, criterion, table, points, np.array([0, -1]), deadline, is_rough)
    white_noise = Orders(0, 0, 0, 0, season)
    _try(search, white_noise, constants[0])
    _try(search, white_noise, constants[1])
    is_exact = samples[constants[1]].scale == 0
    if stepwise and not is_exact:
        for p, q, P, Q in _STARTS:
            orders = Orders(min(p, max_p), min(q, max_q), min(P, max_P), min(Q, max_Q), season)
            _try(search, orders, constants[1])
        while search.progress[1] >= 0 and _step(search, constants):
            pass
    elif not is_exact:
        base = MAX_EXHAUSTIVE_ORDER + 1
        for code in range(base**4):
            p, q, P, Q = code % base, code // base % base, code // base**2 % base, code // base**3
            if p + q + P + Q <= MAX_EXHAUSTIVE_ORDER:
                _try(search, Orders(p, q, P, Q, season), constants[0])
                _try(search, Orders(p, q, P, Q, season), constants[1])
    count, best = search.progress[0], search.progress[1]
    row = table[max(best, 0)]
    orders, sample = _orders_in(row, season), samples[int(row[CONSTANT])]
    point = points[max(best, 0), : arma_size(orders) + len(sample.columns)]
    polished = point.copy()
    tolerance = SEARCH_TOLERANCE if is_rough else WINNER_TOLERANCE
    height = maximise(sample, orders, polished, tolerance, deadline, -np.inf, False)
    if not _is_near_unit_root(orders, polished):
        point, row[LOG_LIKELIHOOD] = polished, height
    return table[:count], best, conclude(sample, orders, point, deadline, not is_rough)
