"""What a pooled model is told of a series' past, for a forecast from an origin to a target.

Every feature is measured from the series' own base and in its own unit, so that series of any
size and level can share one model. None looks at a value from the origin on.
"""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.known import known_mean
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.kernels.network import Singles
from app.forecasting.kernels.robust import median_of

Lags = tuple[int, int, int, int, float]
"""The points of a level, a short and a long period, and a year: in whole periods, and exactly."""

CYCLES = 8  # The season at an origin comes from so many.
SPANS = (0.5, 1.0, 2.0, 4.0, 13.0, 52.0)  # Of the means, in level windows.
HISTORY_FEATURES, PER_REGRESSOR, COMMON_FEATURES = 37, 6, 2
LARGEST = 30.0


@inner
def _running(values: Floats) -> Floats:
    """The sum and the count of the known values before each position."""
    sums = np.zeros((len(values) + 1, 2))
    for t in range(len(values)):
        is_known = not np.isnan(values[t])
        sums[t + 1, 0] = sums[t, 0] + (values[t] if is_known else 0.0)
        sums[t + 1, 1] = sums[t, 1] + is_known
    return sums


@in_place
def _mean(sums: Floats, first: int, end: int) -> float:
    first, end = max(first, 0), min(max(end, 0), len(sums) - 1)
    count = sums[end, 1] - sums[min(first, end), 1]
    return float((sums[end, 0] - sums[first, 0]) / count) if count else np.nan


@in_place
def _at(values: Floats, position: int) -> float:
    return float(values[position]) if 0 <= position < len(values) else np.nan


@in_place
def _before(origin: int, target: int, period: int) -> int:
    """The latest position before `origin` that lies whole periods before `target`."""
    return target - ((target - origin) // period + 1) * period


@inner
def _season(values: Floats, period: int) -> Floats:
    """For each position through one period ahead, its phase's usual distance from the level."""
    n, sums, room = len(values), _running(values), np.empty(CYCLES + 1)
    distances, season = np.full(n, np.nan), np.zeros(n + period)
    if period < 2:
        return season
    for t in range(period - 1, n):
        distances[t] = values[t] - _mean(sums, t + 1 - period, t + 1)
    for t in range(period, n + period):
        first = max(t - CYCLES * period, t % period)
        usual = median_of(distances, first, min(t - period + 1, n), period, room)
        season[t] = 0.0 if np.isnan(usual) else usual
    return season


@in_place
def _same_phase(values: Floats, latest: int, period: int, out: Floats, room: Floats) -> None:
    """The last two values in a phase, and the median, mean and range of a few more."""
    out[0], out[1] = _at(values, latest), _at(values, latest - period)
    out[2] = median_of(values, max(latest - 3 * period, latest % period), latest + 1, period, room)
    total, count, lowest, highest = 0.0, 0, np.inf, -np.inf
    for cycle in range(CYCLES):
        value = _at(values, latest - cycle * period)
        if not np.isnan(value):
            total, count = total + value, count + 1
            lowest, highest = min(lowest, value), max(highest, value)
    out[3], out[4] = (total / count, highest - lowest) if count else (np.nan, np.nan)


@in_place
def _level(adjusted: Floats, sums: Floats, origin: int, window: int, room: Floats) -> float:
    level = median_of(adjusted, max(origin - window, 0), origin, 1, room)
    level = (level + _mean(sums, origin - 2 * window, origin)) / 2
    level = _mean(sums, origin - 13 * window, origin) if np.isnan(level) else level
    return _mean(sums, 0, origin) if np.isnan(level) else level


@in_place
def _put(numbers: Floats, row: Singles) -> None:
    for k in range(len(numbers)):
        row[k] = (
            LARGEST if numbers[k] > LARGEST else -LARGEST if numbers[k] < -LARGEST else numbers[k]
        )


@kernel
def history_features(
    values: Floats, origins: Integers, targets: Integers, lags: Lags, rows: Singles
) -> tuple[Floats, Floats]:
    """Begin a row for each origin and target, and return its base and its unit.

    The base is the latest level plus the target's season, and the unit a typical change.
    """
    window, short, long, year, exact_year = lags
    n, season = len(values), _season(values, long)
    adjusted, changes, zeros = np.empty(n), np.empty(n), np.empty(n)
    for t in range(n):
        adjusted[t], zeros[t] = values[t] - season[t], (values[t] == 0) + 0 * values[t]
        changes[t] = abs(values[t] - _at(values, t - (short if t >= short else 1)))
    change_sums, zero_sums = _running(changes), _running(zeros)
    sums = _running(adjusted)
    row, levels = np.empty(HISTORY_FEATURES), np.full(n + 1, np.nan)
    bases, units = np.empty(len(origins)), np.empty(len(origins))
    room = np.empty(max(4 * window, CYCLES) + 1)
    for i in range(len(origins)):
        origin, target = origins[i], targets[i]
        for k in range(len(row)):
            row[k] = np.nan
        if np.isnan(levels[origin]):  # Many rows share their origin.
            levels[origin] = _level(adjusted, sums, origin, window, room)
        level = levels[origin]
        base = level + season[_before(origin, target, long) + long]
        seen, usual = change_sums[origin, 1], _mean(change_sums, 0, origin)
        recent = _mean(change_sums, origin - 8 * window, origin)
        unit = 0.75 * (usual if np.isnan(recent) else recent) + 0.25 * usual
        # A few changes say little, so they are helped out by a share of the level.
        unit = (
            (seen * unit + 0.2 * abs(level) * (seen < 12)) / (seen + 2) if seen else abs(level) / 10
        )
        bases[i], units[i] = base, max(unit, 1e-6)
        for k in range(3):
            row[k] = _at(adjusted, origin - 1 - k) - level
        for k in range(len(SPANS)):
            row[3 + k] = _mean(sums, origin - max(int(SPANS[k] * window), 1), origin) - level
        row[9], row[10] = base - level, _mean(change_sums, origin - window, origin)
        for k in range(2):
            period, first = (short, long)[k], 11 + 5 * k
            if period > 1 and (not k or long > short):
                _same_phase(values, _before(origin, target, period), period, row[first:], room)
                for j in range(4):
                    row[first + j] -= base
        if year:
            total, count, back = 0.0, 0, target - _before(origin, target, year)
            for k in range(3):
                shift = back + round(k * exact_year / long) * long
                then = _mean(sums, origin - shift - 2 * window, origin - shift)
                at, half = target - shift, max(window // 2, 1)
                row[21 + k] = _at(adjusted, at) - then
                around = _mean(sums, at - half, min(at + half + 1, origin)) - then
                if not np.isnan(row[21 + k]):
                    total, count = total + row[21 + k], count + 1
                if k < 2:
                    row[24 + k] = around
                if not k:
                    on_date = at - max(round(exact_year) - year, short == 1)
                    row[26] = _at(adjusted, on_date) - then
                    row[27] = _at(adjusted, at) - _mean(
                        sums, at - 4 * window, min(at + 4 * window, origin)
                    )
                    row[28] = then - level
            row[29] = total / count if count else np.nan
        row[30] = usual
        per_unit = 1 / units[i]
        for k in range(31):
            row[k] *= per_unit
        row[31], row[32] = (
            np.log1p(abs(base) / units[i]),
            np.log(min(sums[origin, 1], 8 * window) + 1),
        )
        row[33] = _mean(zero_sums, origin - 2 * window, origin)
        row[34] = _mean(zero_sums, origin - 13 * window, origin)
        row[35], row[36] = np.log(target - origin + 1), 1 / (target - origin + 1)
        _put(row, rows[i])
    return bases, units


@brief
def standard_regressor(row: Floats, known: int, length: int) -> Floats:
    """Through `length` steps, in deviations from the mean of the first `known`. A flag stays."""
    column, mean, is_flag = row[: max(known, length)].copy(), known_mean(row[:known]), True
    for t in range(known):
        is_flag &= (row[t] == 0) | (row[t] == 1)
    if not is_flag:
        for t in range(len(column)):
            column[t] -= mean
        spread = root_mean_square(column[:known]) or np.inf
        for t in range(len(column)):
            column[t] /= spread
    return column


@kernel
def regressor_features(
    column: Floats, origins: Integers, targets: Integers, lags: Lags, rows: Singles, first: int
) -> None:
    """Its value, and what it was in the base, a cycle back and just before."""
    window, short, long, sums = lags[0], lags[1], lags[2], _running(column)
    row = np.empty(PER_REGRESSOR)
    for i in range(len(origins)):
        origin, target = origins[i], targets[i]
        value, latest = column[target], _before(origin, target, long)
        total, count = 0.0, 0
        for at in range(latest, max(latest - CYCLES * long, -1), -long):
            total, count = total + column[at], count + 1
        in_level = _mean(sums, origin - 2 * window, origin)
        in_season = total / count - _mean(sums, origin - CYCLES * long, origin) if count else 0.0
        row[0], row[1] = value, value - in_level - in_season
        row[2] = value - _at(column, _before(origin, target, short))
        row[3] = _mean(sums, target - max(short // 8, 1), target) - in_level
        row[4], row[5] = _mean(sums, target - max(short, 2), target), in_level
        _put(row, rows[i, first:])


@brief
def common_features(
    common: Floats, offset: int, origins: Integers, targets: Integers, lags: Lags, gains: Floats
) -> Singles:
    """How all series moved between the same two times a year earlier, as it is and times `gains`.

    The rows of `common` are that movement and its level, from position `offset` on.
    """
    window, year = lags[0], lags[3]
    rows, row = np.empty((len(origins), COMMON_FEATURES), np.float32), np.empty(COMMON_FEATURES)
    for i in range(len(origins)):
        back = targets[i] - _before(origins[i], targets[i], year) + offset
        row[0] = _at(common[0], targets[i] - back) - _at(common[1], origins[i] - back - window - 1)
        row[1] = row[0] * gains[i]
        _put(row, rows[i])
    return rows
