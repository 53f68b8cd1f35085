"""Stretches in which a series drops out of the blue: a stock-out, an outage, a lockdown."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.baseline import robust_baseline
from app.forecasting.kernels.dips import find_dips
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.preprocessing.baseline import baseline_window
from app.forecasting.series.timeline import Timeline

NEARLY_NOTHING = 0.02  # Of the mean. Zeros count as this much on logs.
LEAST_DROP, CERTAIN_DROP, LEAST_DEVIATIONS = np.log(1.6), np.log(15), 5.0
STOPPED = 0.2  # A series that is still under this share of its level may yet come back.
SHORTEST_HALF_LIFE, HALF_LIFE_DAYS = 4, 14
LEAST_CHANCE_OF_RETURN = 0.03
MOST_SET_ASIDE = 0.35  # Of the points.


@dataclass(frozen=True, kw_only=True)
class Outage:
    first: int
    end: int
    usual: float  # What its first value would have been.
    share: float  # Of the usual level that was left.


def chance_of_return(length: int, seasons: tuple[float, ...], timeline: Timeline | None) -> float:
    """For an outage that still lasts. It halves every two weeks, or two short seasons if sooner."""
    steps = HALF_LIFE_DAYS / timeline.step_days if timeline else HALF_LIFE_DAYS
    half_life = max(min(steps, 2 * min(seasons, default=steps)), SHORTEST_HALF_LIFE)
    return float(0.5 ** (length / half_life))


def find_outages(
    values: Floats, seasons: tuple[float, ...], timeline: Timeline | None
) -> tuple[Outage, ...]:
    """Those that have ended, and one at the end that may yet end."""
    lowest, highest, n = np.fmin.reduce(values), np.fmax.reduce(values), len(values)
    if lowest < 0 or lowest >= highest * np.exp(-LEAST_DROP):
        return ()
    mean, (half, period) = float(np.nanmean(values)), baseline_window(seasons, values, timeline)
    logs = np.log(np.maximum(values / mean, NEARLY_NOTHING))
    level, season = robust_baseline(logs, half, period)
    adjusted, is_zero, is_sale = logs - season, values == 0, values > 0
    # However noisy its sales, a series that is hardly ever zero is out of stock when it is.
    has_few_zeros = 25 * np.count_nonzero(is_zero[1:] & ~is_zero[:-1]) < np.count_nonzero(is_sale)
    if is_zero.any() and not has_few_zeros:
        return ()
    sizes = np.abs(adjusted - level)[is_sale]
    noise = MEAN_TO_DEVIATION * float(np.minimum(sizes, 4 * sizes.mean()).mean())
    drop = min(max(LEAST_DROP, LEAST_DEVIATIONS * noise), CERTAIN_DROP)
    outages = []
    for first, end, before in find_dips(adjusted, max(period, 6), drop, noise):
        first, end = int(first), int(end)
        usual = mean * np.exp(before + season[first:end])
        share = float(np.nansum(values[first:end]) / usual[~np.isnan(values[first:end])].sum())
        is_plausible = end - first >= 2
        if end == n:
            chance = chance_of_return(end - first, seasons, timeline)
            is_plausible = share < STOPPED and chance > LEAST_CHANCE_OF_RETURN
        if is_plausible and not _recurs(adjusted, first, end, before, seasons, period):
            outages.append(Outage(first=first, end=end, usual=float(usual[0]), share=share))
    is_habit = sum(outage.end - outage.first for outage in outages) > MOST_SET_ASIDE * n
    return () if is_habit else tuple(outages)


def _recurs(
    adjusted: Floats, first: int, end: int, before: float, seasons: tuple[float, ...], period: int
) -> bool:
    """Whether the series also dips a season earlier or later, as in a winter break."""
    depth = before - np.nanmean(adjusted[first:end])
    for lag in (sign * round(s) for s in seasons if s > period for sign in (-1, 1)):
        then = adjusted[max(first + lag, 0) : max(end + lag, 0)]
        if len(then := then[~np.isnan(then)]) and before - then.mean() > 0.4 * depth:
            return True
    return False
