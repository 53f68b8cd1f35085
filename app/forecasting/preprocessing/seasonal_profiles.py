"""Seasonal profiles of any length, whole or not, as Fourier series that keep what repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.decomposition import seasonal_indices
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.known import count_known, is_seen_twice
from app.forecasting.kernels.profiles import add_profile, fold, shrink, shrunk_by_sums

FEWEST_CYCLES = 1.9  # Two years of days or weeks are a little short of two times 365.25 or 52.18.
FEW_PRODUCTS = 60_000  # Up to here, calling NumPy's transform takes longer than doing without.


@dataclass(frozen=True, kw_only=True)
class Profile:
    period: float
    shape: Floats  # Over one period from the series' first point, at even distances.

    def over(self, length: int) -> Floats:
        return total_profile((self,), length)


def usable_seasons(seasons: tuple[float, ...], values: Floats) -> tuple[float, ...]:
    """Those that were seen often enough to tell them from the trend and the noise."""
    return tuple([s for s in seasons if is_seen_twice(values, float(s), FEWEST_CYCLES)])


def estimate_profile(values: Floats, period: float, memory: float, grain: int = 1) -> Profile:
    """The mean cycle about the trend, each harmonic shrunk as far as the cycles disagree on it.

    A cycle's weight falls by e for every `memory` cycles of its age. Details finer than `grain`
    steps are averaged away.
    """
    level = values
    if count_known(values) < len(values):  # A straight line through a season would bend the trend.
        level = values - _fitted(values, values, period, np.inf, grain).over(len(values))
    return _fitted(values, level, period, memory, grain)


def _fitted(values: Floats, level: Floats, period: float, memory: float, grain: int) -> Profile:
    """The profile of `values` about the trend of `level`."""
    rows, unit = fold(values, level, float(period), memory, grain)
    if rows.size * (size := rows.shape[1]) <= FEW_PRODUCTS:
        return Profile(period=period, shape=shrunk_by_sums(rows) * unit)
    return Profile(period=period, shape=np.fft.irfft(shrink(np.fft.rfft(rows)), size) * unit)


def estimate_profiles(
    values: Floats, periods: tuple[float, ...], memory: float = np.inf
) -> tuple[Profile, ...]:
    """Shortest first, each from what the shorter ones leave."""
    profiles: list[Profile] = []
    for rank, period in enumerate(periods):
        values = values - profiles[-1].over(len(values)) if profiles else values
        # Beside a day and a week, a year needs a number for each day and not for each minute.
        grain = round(periods[rank - 2]) if rank >= 2 and period > 50 * periods[rank - 2] else 1
        profiles.append(estimate_profile(values, period, memory, grain))
    return tuple(profiles)


def total_profile(profiles: tuple[Profile, ...], length: int) -> Floats:
    total = np.zeros(length)
    for profile in profiles:
        add_profile(total, profile.shape, float(profile.period))
    return total


def bridge_along_seasons(values: Floats, periods: Sequence[int]) -> Floats:
    """Gaps bridged along the average seasons, which a straight line would flatten."""
    usual = np.zeros(len(values))
    for period in periods:
        usual += np.resize(seasonal_indices(values - usual, period, False), len(values))
    return bridge_gaps(values - usual) + usual
