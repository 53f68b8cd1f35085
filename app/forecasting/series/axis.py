"""The moments that rows of observations stand for, before they are series."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.frequency import parse_frequency, period_labels, timeline_from_times
from app.forecasting.series.jitter import without_jitter
from app.forecasting.series.times import DAY, HOUR, Times, distinct, to_utc


@dataclass(frozen=True)
class Axis:
    moments: Times  # Distinct and in order. Without time, its clock counts steps from zero.
    index: Integers  # Each row's moment.
    has_time: bool = True
    ungrouped: "Axis | None" = None  # The rows' own times, if they were put into periods.

    @classmethod
    def of(cls, times: Times, index: Integers) -> "Axis":
        keys = times.clock if times.utc is None else times.utc
        is_used = np.zeros(len(keys), bool)
        is_used[index] = True
        used = np.flatnonzero(is_used)
        _, first, ranks = np.unique(keys[used], return_index=True, return_inverse=True)
        rank_of = np.zeros(len(keys), index.dtype)
        rank_of[used] = ranks
        return cls(times.take(used[first]), rank_of[index])

    @classmethod
    def of_steps(cls, steps: Integers) -> "Axis":
        return cls(Times(np.arange(steps.max() + 1)), steps, has_time=False)

    @classmethod
    def of_counts(cls, counts: Integers, index: Integers) -> "Axis":
        """For numbered steps, which may start anywhere and go up by more than one."""
        axis = cls.of(Times(counts), index)
        steps = axis.moments.clock - axis.moments.clock[0]
        return cls(Times(steps // max(np.gcd.reduce(steps), 1)), axis.index, has_time=False)

    @property
    def finest_step(self) -> int:
        steps = np.diff(distinct(self.moments.clock))
        return int(steps.min()) if self.has_time and len(steps) else DAY

    def label(self, moment: int) -> str:
        return self.moments.label(moment) if self.has_time else f"step {moment + 1}"


def by_period(axis: Axis, alias: str, *, is_combined: bool) -> Axis:
    """With each row at its period's timestamp. `is_combined` if a period may have several rows."""
    if _keeps_own_grid(axis.moments, alias, is_combined):
        return axis
    labels = period_labels(axis.moments, parse_frequency(alias))
    has_moved = (labels.clock != axis.moments.clock).any()
    return replace(Axis.of(labels, axis.index), ungrouped=axis if has_moved else None)


def _keeps_own_grid(times: Times, alias: str, is_combined: bool) -> bool:
    """Times that lie on a grid keep it, unless the alias names another or rows are to be added."""
    frequency = parse_frequency(alias)
    is_summed = frequency.unit == "elapsed" and is_combined
    if frequency.anchor or frequency.phase is not None or is_summed:
        return False
    try:
        times = without_jitter(times, alias)
        return bool(np.diff(timeline_from_times(times, alias).positions(times)).all())
    except InvalidInput:
        return False


def with_clock_changes(axis: Axis, groups: Integers) -> Axis:
    """In a named zone, a series' second row at a repeated clock time is the later moment."""
    times = axis.moments
    if times.zone is None or times.utc is not None or axis.finest_step > HOUR:
        return axis
    early, late = times.elapsed(), to_utc(times.clock, times.zone, is_first=False)
    rows = np.flatnonzero((early != late)[axis.index])
    if (np.diff(axis.index) < 0).mean() > 0.5:
        rows = rows[::-1]
    is_second = pd.MultiIndex.from_arrays([groups[rows], axis.index[rows]]).duplicated()
    index = axis.index.copy()
    index[rows[is_second]] += len(early)
    both = Times(np.tile(times.clock, 2), np.concatenate([early, late]), times.zone)
    return replace(Axis.of(both, index), ungrouped=axis.ungrouped)


def are_clock_changes(axis: Axis, groups: Integers, moments: Integers) -> Flags:
    """Which doubled times without a zone are the one hour of a night that a year has twice."""
    clock = axis.moments.clock[moments]
    years = pd.Series(clock).groupby([groups, clock.view("M8[us]").astype("M8[Y]").view(np.int64)])
    is_one_hour = years.transform("max") - years.transform("min") < HOUR
    is_possible = not axis.moments.zone and axis.finest_step <= HOUR
    return np.asarray(is_one_hour & (clock % DAY <= 3 * HOUR) & is_possible)
