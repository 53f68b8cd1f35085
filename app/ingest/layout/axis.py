"""The moments that a file's rows stand for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.series.frequency import parse_frequency, period_labels, timeline_from_times
from app.forecasting.series.jitter import without_jitter
from app.forecasting.series.times import DAY, HOUR, Times, distinct, to_utc, with_offsets
from app.ingest.cells.dates import POSITION, Dates
from app.ingest.notes import Notes
from app.schemas.reading import ReadingOptions


@dataclass(frozen=True)
class Axis:
    moments: Times  # Distinct and in order. Without time, its clock counts steps from zero.
    index: Integers  # Each row's moment.
    date_format: str | None = None
    ungrouped: "Axis | None" = None  # The rows' own times, if they were put into periods.

    @classmethod
    def of(cls, times: Times, index: Integers, date_format: str | None) -> "Axis":
        keys = times.clock if times.utc is None else times.utc
        is_used = np.zeros(len(keys), bool)
        is_used[index] = True
        used = np.flatnonzero(is_used)
        _, first, ranks = np.unique(keys[used], return_index=True, return_inverse=True)
        rank_of = np.zeros(len(keys), index.dtype)
        rank_of[used] = ranks
        return cls(times.take(used[first]), rank_of[index], date_format)

    @classmethod
    def of_steps(cls, steps: Integers) -> "Axis":
        return cls(Times(np.arange(steps.max() + 1)), steps)

    @property
    def has_time(self) -> bool:
        return self.date_format not in (None, POSITION)

    @property
    def finest_step(self) -> int:
        steps = np.diff(distinct(self.moments.clock))
        return int(steps.min()) if self.has_time and len(steps) else DAY

    def label(self, moment: int) -> str:
        return self.moments.label(moment) if self.has_time else f"step {moment + 1}"


def axis_of(dates: Dates, codes: Integers, options: ReadingOptions, notes: Notes) -> Axis:
    """`codes` holds each row's index into the dates, all of which were read."""
    clock, offsets, alias = dates.clock, dates.offsets, options.frequency
    if dates.format == POSITION:
        axis = Axis.of(Times(clock), codes, POSITION)
        steps = axis.moments.clock - axis.moments.clock[0]
        return Axis(Times(steps // max(np.gcd.reduce(steps), 1)), axis.index, POSITION)
    times = Times(clock) if offsets is None else with_offsets(clock, offsets)
    axis = Axis.of(times.in_zone(options.timezone), codes, dates.format)
    if alias is None or _keeps_own_grid(axis.moments, alias, options):
        return axis
    labels = period_labels(axis.moments, parse_frequency(alias))
    grouped = Axis.of(labels, axis.index, dates.format)
    if (labels.clock == axis.moments.clock).all():
        return grouped
    span = f"from {axis.label(0)} to {axis.label(-1)}"
    notes.repair("grouped_by_period", f"The times {span} were put into periods of {alias}.")
    return replace(grouped, ungrouped=axis)


def _keeps_own_grid(times: Times, alias: str, options: ReadingOptions) -> bool:
    """Times that lie on a grid keep it, unless the alias names another or rows are to be added."""
    frequency = parse_frequency(alias)
    is_summed = frequency.unit == "elapsed" and options.duplicates not in (None, "error")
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
    return replace(Axis.of(both, index, axis.date_format), ungrouped=axis.ungrouped)
