"""The loops of a seasonal profile: folding a series into cycles, and shrinking their harmonics."""

import numpy as np
from numpy.typing import NDArray

from app.forecasting.arrays import Floats
from app.forecasting.kernels.differencing import bridge_gaps, centred_average
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.linear import add_scaled, copy_into, dot, root_mean_square

FORGOTTEN = 1e-30  # Cycles of less weight are left out.


@brief
def add_profile(total: Floats, shape: Floats, period: float) -> None:
    """Repeat the `shape`, which covers one `period` at even distances."""
    size = len(shape)
    if size == period:
        for first in range(0, len(total), size):
            add_scaled(total[first : first + size], 1.0, shape)
        return
    for t in range(len(total)):
        place = max(t - period * np.floor(t / period), 0.0) * (size / period)
        before = min(int(place), size - 1)
        after = before + 1 if before + 1 < size else 0
        total[t] += shape[before] + (place - before) * (shape[after] - shape[before])


@inner
def _detrend(values: Floats, level: Floats, season: int) -> Floats:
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


@kernel
def fold(
    series: Floats, level: Floats, period: float, memory: float, grain: int
) -> tuple[Floats, float]:
    """The mean cycle about the trend of `level`, then what each cycle adds to its uncertainty.

    These rows have a column for each `grain` steps. Their unit is returned too. A cycle's weight
    falls by e for every `memory` cycles of its age.
    """
    size, values = round(period / grain), _detrend(series, level, round(period))
    if grain > 1:
        values = bridge_gaps(centred_average(bridge_gaps(values), grain))
    n = len(values)
    count, unit = int(np.ceil(n / period)), root_mean_square(values) or 1.0
    rows, weights = np.zeros((count + 1, size)), np.empty(count + 1)
    sums, totals, seen = np.zeros(size), np.zeros(size), np.zeros(size)
    # Cycles are counted back from the end, so that the latest one is whole.
    spacing, latest = period / size, round((n - period) / period * size)
    later = 0.0  # The cycles' worth of values seen so far. Over a gap, nothing is forgotten.
    for age in range(1, count + 1):
        weights[age], first = np.exp(-later / memory), latest - (age - 1) * size
        if weights[age] < FORGOTTEN:
            count = age - 1
            break
        for i in range(size):
            rows[age, i] = value = _at_moment(values, (first + i) * spacing) / unit
            if not np.isnan(value):
                sums[i] += weights[age] * value
                totals[i] += weights[age]
                seen[i] += 1
                later += 1 / size
    repeated = 0
    for i in range(size):
        sums[i] /= totals[i]
        repeated += seen[i] > 1
    means, start = bridge_gaps(sums) if later else np.zeros(size), latest % size
    # Places seen once show no spread, though they are twice as uncertain as those seen twice.
    doubt, parts = 2 * size / max(repeated, 1) - 1, means.copy()
    for age in range(count + 1):
        for i in range(size if age else 0):
            share = weights[age] / totals[i]
            part = share * np.sqrt(doubt / max(1 - share, 0.05)) * (rows[age, i] - means[i])
            parts[i] = 0.0 if np.isnan(part) else part
        copy_into(rows[age, start:], parts[: size - start])  # In the order of the series' start.
        copy_into(rows[age], parts[size - start :])
    return rows[: count + 1], unit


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


@brief
def shrunk_by_sums(rows: Floats) -> Floats:
    """`irfft(shrink(rfft(rows)))` by the transform's definition, which is quicker for few rows."""
    size = rows.shape[1]
    circle, shape = np.empty(size, np.complex128), np.zeros(size)
    spectra = np.zeros((len(rows), size // 2 + 1), np.complex128)
    for i in range(size):
        circle[i] = complex(np.cos(2 * np.pi * i / size), -np.sin(2 * np.pi * i / size))
    cosines, sines = np.empty((size // 2 + 1, size)), np.empty((size // 2 + 1, size))
    for k in range(1, size // 2 + 1):
        turn = 0
        for i in range(size):
            cosines[k, i], sines[k, i] = circle[turn].real, circle[turn].imag
            turn += k - size * (turn + k >= size)
        for row in range(len(rows)):
            spectra[row, k] = complex(dot(rows[row], cosines[k]), dot(rows[row], sines[k]))
    shrunk = shrink(spectra)
    for k in range(1, len(shrunk)):
        share = (1 + (2 * k < size)) / size
        add_scaled(shape, share * shrunk[k].real, cosines[k])
        add_scaled(shape, share * shrunk[k].imag, sines[k])
    return shape
