"""The moments that a file's rows stand for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.frequency import Frequency, parse_frequency, timeline_from_times
from app.forecasting.timeline import (
    LAST_BUSINESS_DAY,
    MONTH_END,
    day_in_month,
    months_of,
    weekday,
)
from app.forecasting.times import DAY, HOUR, Times, find_zone, to_utc, with_offsets
from app.ingest.dates import POSITION, Dates
from app.ingest.grid import Journal
from app.schemas.reading import ReadingOptions


@dataclass(frozen=True)
class Axis:
    moments: Times  # Distinct and in order. Without time, its clock counts steps from zero.
    index: Integers  # Each row's moment.
    has_time: bool = True
    is_grouped: bool = False  # Whether the moments are the periods that the rows fell into.

    @classmethod
    def of(cls, times: Times, index: Integers, has_time: bool = True) -> "Axis":
        keys = times.clock if times.utc is None else times.utc
        is_used = np.zeros(len(keys), bool)
        is_used[index] = True
        used = np.flatnonzero(is_used)
        _, first, ranks = np.unique(keys[used], return_index=True, return_inverse=True)
        rank_of = np.zeros(len(keys), index.dtype)
        rank_of[used] = ranks
        return cls(times.take(used[first]), rank_of[index], has_time)

    @classmethod
    def of_steps(cls, steps: Integers) -> "Axis":
        return cls(Times(np.arange(steps.max() + 1)), steps, has_time=False)

    @property
    def finest_step(self) -> int:
        steps = np.diff(np.unique(self.moments.clock))
        return int(steps.min()) if self.has_time and len(steps) else DAY

    def label(self, moment: int) -> str:
        return self.moments.label(moment) if self.has_time else f"step {moment + 1}"


def axis_of(dates: Dates, codes: Integers, options: ReadingOptions, journal: Journal) -> Axis:
    """`codes` holds each row's index into the dates, all of which were read."""
    if dates.format == POSITION:
        axis = Axis.of(Times(dates.clock), codes)
        steps = axis.moments.clock - axis.moments.clock[0]
        return Axis(Times(steps // max(np.gcd.reduce(steps), 1)), axis.index, has_time=False)
    if options.timezone:
        find_zone(options.timezone)
    times = (
        Times(dates.clock) if dates.offsets is None else with_offsets(dates.clock, dates.offsets)
    )
    axis = Axis.of(times.in_zone(options.timezone), codes)
    if options.frequency is None or _is_left_alone(axis.moments, options.frequency, options):
        return axis
    rounded = _period_labels(axis.moments, parse_frequency(options.frequency))
    if is_grouped := bool((rounded.clock != axis.moments.clock).any()):
        journal.repair(
            "grouped_by_period",
            f"The times from {axis.label(0)} to {axis.label(-1)} were put into periods of "
            f"{options.frequency}. The file may cover only a part of the first and the last.",
        )
    return replace(Axis.of(rounded, axis.index), is_grouped=is_grouped)


def _is_left_alone(times: Times, alias: str, options: ReadingOptions) -> bool:
    """Times that lie on a grid keep it, unless the alias names another or rows are to be added."""
    frequency = parse_frequency(alias)
    is_summed = frequency.unit == "elapsed" and options.duplicates not in (None, "error")
    if frequency.anchor or frequency.phase is not None or is_summed:
        return False
    try:
        return bool(np.diff(timeline_from_times(times, alias).positions(times)).all())
    except InvalidInput:
        return False


def _period_labels(times: Times, frequency: Frequency) -> Times:
    """As in pandas, a week is named by its last day, and that is Sunday unless the alias says."""
    step, anchor, phase = frequency.step, frequency.anchor or 1, frequency.phase
    days = times.clock // DAY
    match frequency.unit:
        case "elapsed" | "clock":
            past = times.clock % step
            utc = None if times.utc is None or step > HOUR else times.utc - past
            return Times(times.clock - past, utc, times.zone)
        case "day" if step % 7 == 0:
            first = days[0] + ((6 if phase is None else phase) - weekday(days[:1])[0]) % 7
            days = days + (first - days) % step
        case "day":
            days = days - (days - days[0]) % step
        case "business_day":
            days = days - np.maximum(weekday(days) - 4, 0)
        case "half_month":
            months = months_of(days)
            is_late = days >= day_in_month(months, 16 if anchor == MONTH_END else anchor)
            days = day_in_month(months, np.where(is_late, anchor, 15 if anchor == MONTH_END else 1))
        case "month" if anchor in (MONTH_END, LAST_BUSINESS_DAY):
            months = months_of(days)
            days = day_in_month(months + ((11 if phase is None else phase) - months) % step, anchor)
        case "month":
            months = months_of(days)
            days = day_in_month(months - (months - (phase or 0)) % step, anchor)
    return Times(days * DAY, None, times.zone)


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
    return Axis.of(both, index)
