"""The loops of a seasonal profile: folding a series into cycles, and shrinking their harmonics."""

import numpy as np
from numpy.typing import NDArray

from app.forecasting.arrays import Floats
from app.forecasting.kernels.differencing import bridge_gaps, centred_average
from app.forecasting.kernels.jit import brief, in_place, inner
from app.forecasting.kernels.linear import copy_into, root_mean_square


@brief
def detrend(values: Floats, level: Floats, season: int) -> Floats:
    """Less the moving average of `level` over a season, continued to the ends along its slope."""
    n, half, level = len(values), season // 2, bridge_gaps(level)
    start, mean = level[0], 0.0
    for t in range(n):
        level[t] -= start
        mean += level[t] / n
    trend, span, last = centred_average(level, season), min(season, n - 2 * half - 1), n - 1 - half
    if span >= 1:
        for step in range(1, half + 1):
            trend[half - step] = trend[half] - (trend[half + span] - trend[half]) * step / span
            trend[last + step] = trend[last] + (trend[last] - trend[last - span]) * step / span
    for t in range(n):
        level[t] = values[t] - start - (trend[t] if span >= 1 else mean)
    return level


@in_place
def _at_moment(values: Floats, moment: float) -> float:
    """On the line between two points, or beside a gap the nearer one. NaN before the first."""
    if moment < 0:
        return np.nan
    last = len(values) - 1
    before, after = values[min(int(moment), last)], values[min(int(moment) + 1, last)]
    share = moment - int(moment)
    if np.isnan(after - before):
        return float(before if share < 0.5 else after)
    return float(before + share * (after - before))


@brief
def fold(values: Floats, period: float, size: int, memory: float) -> tuple[Floats, float, int]:
    """The mean cycle at `size` places, then a row for what each cycle adds to its uncertainty.

    Also returns the rows' unit, and the place of the first column. A cycle's weight falls by e for
    every `memory` cycles of its age.
    """
    n = len(values)
    count, unit = int(np.ceil(n / period)), root_mean_square(values) or 1.0
    rows, weights = np.zeros((count + 1, size)), np.empty(count + 1)
    sums, totals, seen = np.zeros(size), np.zeros(size), np.zeros(size)
    # Cycles are counted back from the end, so that the latest one is whole.
    spacing, latest = period / size, round((n - period) / period * size)
    later = 0.0  # The cycles' worth of values seen so far. Over a gap, nothing is forgotten.
    for age in range(1, count + 1):
        weights[age] = np.exp(-later / memory)
        for i in range(size):
            rows[age, i] = value = (
                _at_moment(values, (latest - (age - 1) * size + i) * spacing) / unit
            )
            if weights[age] and not np.isnan(value):
                sums[i] += weights[age] * value
                totals[i] += weights[age]
                seen[i] += 1
                later += 1 / size
    repeated = 0
    for i in range(size):
        sums[i] /= totals[i]
        repeated += seen[i] > 1
    if totals.any():
        copy_into(rows[0], bridge_gaps(sums))
    # Places seen once show no spread, though they are twice as uncertain as those seen twice.
    doubt = 2 * size / max(repeated, 1) - 1
    for age in range(1, count + 1):
        for i in range(size):
            share = weights[age] / totals[i]
            part = share * np.sqrt(doubt / max(1 - share, 0.05)) * (rows[age, i] - rows[0, i])
            rows[age, i] = 0.0 if np.isnan(part) else part
    return rows, unit, latest


@inner
def _nearby(numbers: Floats) -> Floats:
    """Means over windows that widen with the harmonic, as spectra are smooth on a log axis."""
    count = len(numbers)
    sums, means = np.zeros(count + 1), np.empty(count)
    for k in range(count):
        sums[k + 1] = sums[k] + numbers[k]
    for k in range(count):
        low, high = max(k - 3 - k // 3, 0), min(k + 4 + k // 3, count)
        means[k] = (sums[high] - sums[low]) / (high - low)
    return means


@brief
def shrink(spectra: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The first of `fold`'s rows, with James-Stein weights on its harmonics and no mean.

    A harmonic is judged alone, and together with its neighbourhood.
    """
    count = spectra.shape[1] - 1
    power, spread, shrunk = np.zeros(count), np.zeros(count), np.zeros(count + 1, np.complex128)
    for row in range(len(spectra)):
        for k in range(count):
            square = spectra[row, k + 1].real ** 2 + spectra[row, k + 1].imag ** 2
            if row:
                spread[k] += square
            else:
                power[k] = max(square, 1e-300)
    noise, nearby_power = _nearby(spread), _nearby(power)
    for k in range(count):
        together = 1 - noise[k] / max(nearby_power[k], 1e-300)
        alone, clear = max(1 - noise[k] / power[k], 0), max(1 - 4 * noise[k] / power[k], 0)
        trust = max((together + alone) / 2 if together > 0 else 0.0, clear)
        shrunk[k + 1] = trust * spectra[0, k + 1]
    return shrunk
