"""Moving samples that came a little early or late onto an even grid."""

import math

import numpy as np

from app.forecasting.arrays import Integers
from app.forecasting.series.frequency import parse_frequency
from app.forecasting.series.timeline import Timeline, count_units
from app.forecasting.series.times import HOUR, MINUTE, SECOND, Times

_ROUND_STEPS = np.array(
    [SECOND // parts for parts in (10, 5, 4, 2)]
    + [unit * count for unit in (SECOND, MINUTE) for count in range(1, 60) if 60 % count == 0]
    + [HOUR * count for count in range(1, 24) if 24 % count == 0]
)
_FEWEST_INTERVALS = 5  # Fewer could be near a round step by chance.


def without_jitter(times: Times, alias: str | None = None) -> Times:
    """The times on the grid that they nearly keep to. Any others are returned as they are."""
    moments = times.clock if times.utc is None else times.utc
    step = _jittered_step(moments, alias)
    if step is None:
        return times
    ordered = np.sort(moments)
    # The first few samples set the grid, since a sampler's clock may drift later.
    origin = int(ordered[0] + np.median(_past_grid(ordered[:9], int(ordered[0]), step)))
    for grain in (math.gcd(step, 5 * MINUTE), math.gcd(step, SECOND)):
        past = int(_past_grid(np.array(origin), 0, grain))
        if grain <= SECOND or 2 * abs(past) <= _tolerance(step):
            return _moved(times, moments, origin - past, step)
    return times


def snapped_to(timeline: Timeline, times: Times) -> Times:
    """Later samples on the grid of their series, if they are off it by jitter alone."""
    if not timeline.has_time_of_day:
        return times
    moments, step = count_units(timeline.unit, 0, times.in_zone(timeline.zone)), timeline.step
    distance = np.abs(_past_grid(moments, timeline.origin, step)).max()
    is_near = distance <= _tolerance(step)
    if distance and (is_near or _jittered_step(moments, timeline.frequency)):
        return _moved(times, moments, timeline.origin, step, may_push=not is_near)
    return times


def _tolerance(step: int) -> int:
    return min(step // 3, 3 * MINUTE)


def _past_grid(moments: Integers, origin: int, step: int) -> Integers:
    """How far each moment is after the nearest point of the grid. Negative if it is before."""
    return (moments - origin + step // 2) % step - step // 2


def _jittered_step(moments: Integers, alias: str | None) -> int | None:
    """The step that every interval is nearly a multiple of, unless they are exact."""
    intervals = np.diff(np.sort(moments)).astype(np.int64)
    if len(intervals) < _FEWEST_INTERVALS or intervals.min() <= 0:
        return None
    if not (intervals % intervals.min()).any():
        return None
    median = np.quantile(intervals, 0.5, method="lower")
    usual = intervals[np.abs(intervals - median) <= median / 2].mean()
    step = int(_ROUND_STEPS[np.abs(_ROUND_STEPS - usual).argmin()])
    if alias:
        frequency = parse_frequency(alias)
        step = frequency.step if frequency.unit == "elapsed" else 0
    if abs(usual - step) > step / 20 or 2 * intervals.min() < step:
        return None
    return step if np.abs(_past_grid(intervals, 0, step)).max() <= _tolerance(step) else None


def _moved(
    times: Times, moments: Integers, origin: int, step: int, *, may_push: bool = True
) -> Times:
    """Each time at the nearest point of the grid, or at the next if that one is taken."""
    nearest = moments - _past_grid(moments, origin, step)
    placed, order, spacing = nearest.copy(), moments.argsort(), np.arange(len(moments)) * step
    if may_push:
        placed[order] = np.maximum.accumulate(nearest[order] - spacing) + spacing
    if (placed - nearest).max() > step:
        return times  # There are more samples than steps.
    shift = placed - moments
    return Times(times.clock + shift, None if times.utc is None else times.utc + shift, times.zone)
