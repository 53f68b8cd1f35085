"""Seasonal profiles of any length, whole or not, as Fourier series that keep what repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.decomposition import seasonal_indices
from app.forecasting.kernels.differencing import bridge_gaps, centred_average
from app.forecasting.kernels.profiles import detrend, fold, shrink

FEWEST_CYCLES = 1.9  # Two years of days or weeks are a little short of two times 365.25 or 52.18.


@dataclass(frozen=True, kw_only=True)
class Profile:
    period: float
    shape: Floats  # Over one period from the series' first point, at even distances.

    def over(self, length: int) -> Floats:
        size = len(self.shape)
        if size == self.period:
            return self.shape[np.newaxis].repeat(length // size + 1, axis=0).ravel()[:length]
        phases = np.arange(length) % self.period * (size / self.period)
        return np.interp(phases, np.arange(size + 1), np.append(self.shape, self.shape[0]))


def usable_seasons(seasons: tuple[float, ...], values: Floats) -> tuple[float, ...]:
    """Those that were seen often enough to tell them from the trend and the noise."""
    known = np.flatnonzero(~np.isnan(values))
    span = known[-1] - known[0] + 1 if len(known) else 0
    spanned = (season for season in seasons if span >= FEWEST_CYCLES * season)
    return tuple(s for s in spanned if span == len(known) or _is_seen_twice(known, s))


def _is_seen_twice(known: Integers, season: float) -> bool:
    """Whether most of the parts of the season that were seen at all were seen again."""
    parts = min(round(season), 12)
    seen = np.flatnonzero(np.bincount(((known + 0.5) * (parts / season)).astype(np.int64)))
    cycles = np.bincount(seen % parts)
    return bool(2 * np.count_nonzero(cycles > 1) > np.count_nonzero(cycles))


def estimate_profile(values: Floats, period: float, memory: float, grain: int = 1) -> Profile:
    """The mean cycle about the trend, each harmonic shrunk as far as the cycles disagree on it.

    A cycle's weight falls by e for every `memory` cycles of its age. Details finer than `grain`
    steps are averaged away.
    """
    level = values
    if np.isnan(values).any():  # A straight line through a season would bend the trend.
        level = values - _fitted(values, values, period, np.inf, grain).over(len(values))
    return _fitted(values, level, period, memory, grain)


def _fitted(values: Floats, level: Floats, period: float, memory: float, grain: int) -> Profile:
    """The profile of `values` about the trend of `level`."""
    size, detrended = round(period / grain), detrend(values, level, round(period))
    if grain > 1:
        detrended = bridge_gaps(centred_average(bridge_gaps(detrended), grain))
    rows, unit, first = fold(detrended, float(period), size, memory)
    shape = np.fft.irfft(shrink(np.fft.rfft(rows)), size) * unit
    return Profile(period=period, shape=shape[(np.arange(size) - first) % size])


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


def bridge_along_seasons(values: Floats, periods: Sequence[int]) -> Floats:
    """Gaps bridged along the average seasons, which a straight line would flatten."""
    usual = np.zeros(len(values))
    for period in periods:
        usual += np.resize(seasonal_indices(values - usual, period, False), len(values))
    return bridge_gaps(values - usual) + usual
