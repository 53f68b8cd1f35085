"""Stretches in which a series drops out of the blue: a stock-out, an outage, a lockdown."""

import math
from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.dips import LEAST_DROP, find_dips
from app.forecasting.kernels.known import extremes, known_mean
from app.forecasting.preprocessing.baseline import baseline_window
from app.forecasting.series.timeline import Timeline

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
    (lowest, highest), n = extremes(values), len(values)
    if lowest < 0 or lowest >= highest * math.exp(-LEAST_DROP):
        return ()
    mean, (half, period) = known_mean(values), baseline_window(seasons, values, timeline)
    dips, adjusted, season = find_dips(values, mean, half, period)
    outages = []
    for first, end, before in dips.tolist():
        first, end = int(first), int(end)
        if end - first < 2 and end < n:
            continue
        usual = mean * np.exp(before + season[first:end])
        share = float(np.nansum(values[first:end]) / usual[~np.isnan(values[first:end])].sum())
        if end == n:
            chance = chance_of_return(end - first, seasons, timeline)
            if not (share < STOPPED and chance > LEAST_CHANCE_OF_RETURN):
                continue
        if not _recurs(adjusted, first, end, before, seasons, period):
            outages.append(Outage(first=first, end=end, usual=float(usual[0]), share=share))
    is_habit = sum(outage.end - outage.first for outage in outages) > MOST_SET_ASIDE * n
    return () if is_habit else tuple(outages)


def _recurs(
    adjusted: Floats, first: int, end: int, before: float, seasons: tuple[float, ...], period: int
) -> bool:
    """Whether the series also dips a season earlier or later, as in a winter break."""
    depth = before - known_mean(adjusted[first:end])
    for lag in (sign * round(s) for s in seasons if s > period for sign in (-1, 1)):
        then = adjusted[max(first + lag, 0) : max(end + lag, 0)]
        if before - known_mean(then) > 0.4 * depth:
            return True
    return False
