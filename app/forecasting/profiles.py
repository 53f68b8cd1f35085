"""Seasonal profiles of any length, whole or not, as Fourier series that keep what repeats."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats, zero_gaps
from app.forecasting.kernels.differencing import bridge_gaps, centred_average

FEWEST_CYCLES = 1.9  # Two years of days or weeks are a little short of two times 365.25 or 52.18.


@dataclass(frozen=True, kw_only=True)
class Profile:
    period: float
    shape: Floats  # Over one period from the series' first point, at even distances.

    def over(self, length: int) -> Floats:
        size = len(self.shape)
        if size == self.period:
            return self.shape[np.arange(length) % size]
        phases = np.arange(length) % self.period * (size / self.period)
        return np.interp(phases, np.arange(size + 1), np.append(self.shape, self.shape[0]))


def usable_seasons(seasons: tuple[float, ...], length: int) -> tuple[float, ...]:
    return tuple(season for season in seasons if length >= FEWEST_CYCLES * season)


def estimate_profile(values: Floats, period: float, memory: float, grain: int = 1) -> Profile:
    """The mean cycle about the trend, each harmonic shrunk as far as the cycles disagree on it.

    A cycle's weight falls by e for every `memory` cycles of its age. Details finer than `grain`
    steps are averaged away.
    """
    n, size = len(values), round(period / grain)
    detrended = values - _trend(values, round(period))
    if grain > 1:
        detrended = bridge_gaps(centred_average(bridge_gaps(detrended), grain))
    # Cycles are counted back from the end, so that the latest one is whole.
    count = int(np.ceil(n / period))
    starts = n - period * np.arange(1, count + 1)
    starts = np.round(starts / period * size) * period / size
    moments = starts[:, np.newaxis] + np.arange(size) * (period / size)
    cycles = np.interp(moments, np.arange(n), detrended, left=np.nan)
    weights = np.exp(-np.arange(count) / memory)[:, np.newaxis] * ~np.isnan(cycles)
    totals = weights.sum(axis=0)
    if not totals.any():
        return Profile(period=period, shape=np.zeros(size))
    shares = weights / np.where(totals > 0, totals, np.nan)
    mean = bridge_gaps((shares * zero_gaps(cycles)).sum(axis=0))
    shares, deviations = zero_gaps(shares), zero_gaps(cycles - mean)
    scale = max(float(np.abs(mean).max()), float(np.abs(deviations).max())) or 1.0
    spectrum = np.fft.rfft(mean / scale)
    # The variance of each harmonic of the mean, from the spread between cycles.
    influence = shares / np.sqrt(np.maximum(1 - shares, 0.05))
    noise = (np.abs(np.fft.rfft(influence * deviations / scale)) ** 2).sum(axis=0)
    # Positions seen once show no spread, though they are twice as uncertain as those seen twice.
    repeated = int(np.count_nonzero((weights > 0).sum(axis=0) > 1)) or 1
    noise *= 2 * size / repeated - 1
    shape = np.fft.irfft(spectrum * _trust(np.abs(spectrum) ** 2, noise), size) * scale
    return Profile(
        period=period, shape=shape[(np.arange(size) - round(starts[0] / period * size)) % size]
    )


def _trend(values: Floats, size: int) -> Floats:
    """A moving average over one season, continued to the ends along its own slope."""
    level = bridge_gaps(values)
    trend = centred_average(level - level[0], size) + level[0]
    half, n = size // 2, len(values)
    span = min(size, n - 2 * half - 1)
    if span < 1:
        return np.full(n, level.mean())
    steps = np.arange(1, half + 1) / span
    trend[:half] = trend[half] - (trend[half + span] - trend[half]) * steps[::-1]
    trend[n - half :] = trend[-half - 1] + (trend[-half - 1] - trend[-half - 1 - span]) * steps
    return np.asarray(trend)


def _trust(power: Floats, noise: Floats) -> Floats:
    """James-Stein weights: by each harmonic alone, averaged with those of its neighbourhood."""

    def nearby(numbers: Floats) -> Floats:
        # Windows widen with the harmonic, as spectra are smooth on a logarithmic axis.
        index = np.arange(len(numbers))
        reach = 3 + index // 3
        low, high = np.maximum(index - reach, 0), np.minimum(index + reach + 1, len(numbers))
        sums = np.concatenate([[0], np.cumsum(numbers)])
        return np.asarray((sums[high] - sums[low]) / (high - low))

    power, noise = np.maximum(power[1:], 1e-300), nearby(noise[1:])
    together = np.maximum(1 - noise / np.maximum(nearby(power), 1e-300), 0)
    alone = np.maximum(1 - noise / power, 0)
    clear = np.maximum(1 - 4 * noise / power, 0)
    return np.concatenate(
        [[0], np.maximum(np.where(together > 0, (together + alone) / 2, 0), clear)]
    )


def estimate_profiles(
    values: Floats, periods: tuple[float, ...], memory: float = np.inf
) -> tuple[Profile, ...]:
    """Shortest first, each from what the shorter ones leave."""
    profiles = []
    for rank, period in enumerate(periods):
        # Beside a day and a week, a year needs a number for each day and not for each minute.
        grain = round(periods[rank - 2]) if rank >= 2 and period > 50 * periods[rank - 2] else 1
        profiles.append(estimate_profile(values, period, memory, grain))
        values = values - profiles[-1].over(len(values))
    return tuple(profiles)


def total_profile(profiles: tuple[Profile, ...], length: int) -> Floats:
    return sum((profile.over(length) for profile in profiles), np.zeros(length))
