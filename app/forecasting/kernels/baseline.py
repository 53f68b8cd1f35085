"""A series' local level and short season, and the choice of the effects that lie on top of them."""

import numpy as np

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.linear import add_scaled
from app.forecasting.kernels.robust import median_of

CLEAR = 4.5  # Deviations. A point that is further out proves no more than one that is this far.
LATER_BAR = 0.72  # Once one effect of a family is certain, the others need this share of the bar.
HIGHEST_LATER_BAR = 3.1
MOST_TERMS = 120

SparseTerms = tuple[Integers, Integers, Floats]
"""Edges, cells and shares. Term k is `shares[i]` in `cells[i]`, from i = `edges[k]` on."""

Rules = tuple[Floats, Integers, Integers]
"""For each term, the t statistic that it must pass, the cases that it needs, and its family."""


@inner
def _moving_median(values: Floats, half: int) -> Floats:
    """Taken at every few points of a wide window, and joined by lines."""
    n, stride = len(values), half // 4 + 1
    medians, room = np.full(n, np.nan), np.empty(2 * half + 2)
    for knot in range(0, n - 1 + stride, stride):
        t = min(knot, n - 1)
        medians[t] = median_of(values, max(t - half, 0), min(t + half + 1, n), 1, room)
    return bridge_gaps(medians)


@brief
def moving_mean(values: Floats, half: int) -> Floats:
    """Of the known values within `half` steps."""
    means, total, count = np.empty(len(values)), 0.0, 0
    for t in range(-half, len(values)):
        if t + half < len(values) and not np.isnan(values[t + half]):
            total, count = total + values[t + half], count + 1
        if t > half and not np.isnan(values[t - half - 1]):
            total, count = total - values[t - half - 1], count - 1
        if t >= 0:
            means[t] = total / count if count else np.nan
    return means


@kernel
def robust_baseline(values: Floats, half: int, period: int) -> tuple[Floats, Floats]:
    """The level, a moving median within `half` steps; and the season, a median for each phase."""
    n = len(values)
    rest, room, span = np.full(n, np.nan), np.empty(n + 1), max(half // period, 1) * period
    for t in range(span, n):
        rest[t] = values[t] - values[t - span]
    # At the ends the window is one-sided, and would lag behind a trend.
    slope = median_of(rest, 0, n, 1, room) / span
    slope = 0.0 if np.isnan(slope) else slope
    for t in range(n):
        rest[t] = values[t] - slope * t
    level, season = moving_mean(rest, half), np.zeros(n)
    # With few cycles, a spike or a shift in the first level would stay in the season.
    for _ in range(1 + (1 < period > n / 20)):
        for t in range(n):
            rest[t] = values[t] - slope * t - level[t]
        for phase in range(period * (period > 1)):
            usual = median_of(rest, phase, n, period, room)
            for t in range(phase, n, period):
                season[t] = 0.0 if np.isnan(usual) else usual
        for t in range(n):
            rest[t] = values[t] - slope * t - season[t]
        level = _moving_median(rest, half)
    for t in range(n):
        level[t] += slope * t
    return level, season


@kernel
def high_pass(rows: Floats, is_known: Flags, half: int, period: int) -> Floats:
    """Each row less its moving mean and its mean in each phase. Zero where a value is unknown."""
    n, result = len(is_known), np.zeros(rows.shape)
    masked = np.empty(n)
    for i in range(len(rows)):
        row, start = result[i], rows[i, is_known.argmax()]
        for t in range(n):
            masked[t] = rows[i, t] - start if is_known[t] else np.nan
        level, sums, counts = moving_mean(masked, half), np.zeros(period), np.zeros(period)
        for first in range(0, n, period):
            for phase in range(min(period, n - first)):
                t = first + phase
                if is_known[t]:
                    row[t] = masked[t] - level[t]
                    sums[phase] += row[t]
                    counts[phase] += 1
        for first in range(0, n, period):
            for phase in range(min(period, n - first)):
                t = first + phase
                if is_known[t]:
                    row[t] -= sums[phase] / counts[phase]
    return result


@inner
def _sweep(table: Floats, k: int) -> None:
    """Bring term k into the regression whose cross products are `table` (Goodnight 1979)."""
    pivot, row = table[k, k], table[k].copy()
    for i in range(len(table)):
        add_scaled(table[i], -row[i] / pivot, row)
    for i in range(len(table)):
        table[i, k] = table[k, i] = row[i] / pivot
    table[k, k] = -1 / pivot


@kernel
def select_columns(
    products: Floats, freedom: float, bars: Floats, rivals: Integers
) -> tuple[Floats, Floats, Floats]:
    """Forward selection. The last row and column of the cross `products` are the target's.

    A column joins if its t statistic passes its bar, and no column with its number in `rivals` has.
    Returns the coefficients, their standard errors, and the share of each column that is new.
    """
    table, count = products.copy(), len(bars)
    is_in, is_open = np.zeros(count, np.bool_), np.ones(count, np.bool_)
    while freedom > 2:
        best, most = -1, 0.0
        for k in range(count):
            if is_open[k] and table[k, k] > 1e-8 * products[k, k]:
                gain = table[k, count] ** 2 / table[k, k]
                is_clear = gain * freedom > bars[k] ** 2 * (table[count, count] - gain)
                if is_clear and gain > max(most * (1 + 1e-9), 1e-13 * products[count, count]):
                    best, most = k, gain
        if best < 0:
            break
        _sweep(table, best)
        is_in[best], freedom = True, freedom - 1
        for k in range(count):
            is_open[k] &= rivals[k] != rivals[best]
    coefficients, errors, new = np.zeros(count), np.zeros(count), np.ones(count)
    for k in range(count):
        if is_in[k]:
            coefficients[k] = table[k, count]
            errors[k] = np.sqrt(max(-table[k, k] * table[count, count], 0.0) / freedom)
        else:
            new[k] = table[k, k] / products[k, k] if products[k, k] > 0 else 0.0
    return coefficients, errors, new


@in_place
def _evidence(scores: Floats, cells: Integers, shares: Floats) -> tuple[float, float, float, float]:
    """A term's effect on the scores, its t statistic, its cases, and the sum of its squares.

    The t statistic asks that the cases agree, so that one spike among them is no effect.
    """
    total = capped = spread = cases = size = 0.0
    count = 0
    for i in range(len(cells)):
        if not np.isnan(scores[cells[i]]):
            score = min(max(scores[cells[i]], -CLEAR), CLEAR)
            total, capped = total + shares[i] * scores[cells[i]], capped + shares[i] * score
            spread, cases, size = spread + score * score, cases + shares[i], size + shares[i] ** 2
            count += 1
    if not count:
        return 0.0, 0.0, 0.0, 0.0
    variance = max((spread - capped * capped / size) / max(count - 1, 1), 1.0)
    return total / size, abs(capped) / np.sqrt(size * variance), cases, size


@in_place
def _settle(scores: Floats, cells: Integers, shares: Floats) -> tuple[float, float]:
    """Take a term's effect out of the scores. Returns it, and the sum of the term's squares."""
    effect, _, _, size = _evidence(scores, cells, shares)
    for i in range(len(cells)):
        scores[cells[i]] -= effect * shares[i]
    return effect, size


@kernel
def select_terms(
    scores: Floats, terms: SparseTerms, rules: Rules, least: float
) -> tuple[Floats, Floats]:
    """Greedy selection among sparse terms. `scores` are residuals in standard deviations.

    A term needs its fewest cases, a t statistic over its bar, and an effect of `least`. Returns
    the effects, and for the terms that were chosen the sums of their squares.
    """
    (edges, cells, shares), (bars, fewest, families) = terms, rules
    rest, count = scores.copy(), len(bars)
    effects, sizes, gains = np.zeros(count), np.zeros(count), np.zeros(count)
    is_found = np.zeros(families.max() + 1, np.bool_)
    for _ in range(MOST_TERMS):
        for k in range(count):
            own = slice(edges[k], edges[k + 1])
            effect, t, cases, size = _evidence(rest, cells[own], shares[own])
            bar = min(bars[k] * LATER_BAR, HIGHEST_LATER_BAR) if is_found[families[k]] else bars[k]
            is_clear = cases > fewest[k] - 0.01 and t > bar
            is_new = is_clear and abs(effect) > least and not sizes[k]
            gains[k] = size * effect * effect if is_new else 0.0
        first = last = gains.argmax()
        if not gains[first]:
            break
        # Neighbouring dates often fall in the same weeks, and the middle one is safest.
        while last + 1 < count and abs(gains[last + 1] - gains[first]) < 1e-9 * gains[first]:
            last += 1
        best = (first + last + 1) // 2
        sizes[best], is_found[families[best]] = 1.0, True
        for k in range(count):  # Terms that overlap share their effect anew.
            if sizes[k]:
                own = slice(edges[k], edges[k + 1])
                change, sizes[k] = _settle(rest, cells[own], shares[own])
                effects[k] += change
    return effects, sizes
