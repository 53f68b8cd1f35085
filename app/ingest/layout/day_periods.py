"""Days that are cut into numbered periods, as those of power markets and call centres are."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from app.forecasting.arrays import Integers
from app.forecasting.series.times import DAY, HOUR, MINUTE, Times, to_clock, to_utc
from app.ingest.cells.dates import Dates, as_positions
from app.ingest.cells.table import Column, unreadable
from app.ingest.cells.words import names_day_period
from app.ingest.layout.layout import Context
from app.ingest.layout.time_parts import joined
from app.schemas.reading import DayPeriods


def _numbers(periods: Column) -> Integers:
    """Each cell's number, as in 7 and SP07, or -1."""
    counts = as_positions(pc.replace_substring_regex(periods.distinct, "^(HE|SP) ?", ""))
    return np.where(counts.is_read, counts.clock, -1)[periods.codes]


def _step(numbers: Integers) -> int | None:
    """The length of the periods, if they fill a day, or the day on which the clocks go back."""
    seen = np.unique(numbers[numbers >= 0])
    if len(seen) and seen[0] <= 1 and (np.diff(seen) == 1).all():
        for step in (HOUR, 30 * MINUTE, 15 * MINUTE, 10 * MINUTE, 5 * MINUTE):
            if len(seen) * step in (DAY, DAY + HOUR):
                return step
    return None


def counts_day_periods(column: Column) -> bool:
    """Under another name, 50 or 100 numbers are far more often ids than one long day's periods."""
    counts = np.bincount(column.codes)
    is_usual = np.count_nonzero(2 * counts > counts.max()) in (24, 48, 96)
    return (is_usual or names_day_period(column.name)) and _step(_numbers(column)) is not None


def with_day_periods(
    days: Column, dates: Dates, periods: Column, context: Context
) -> tuple[Column, Dates, DayPeriods]:
    """The days and periods as one column. The first period starts at midnight."""
    numbers, first, zone = _numbers(periods), context.previous, context.options.timezone
    step, lowest = _step(numbers), int(0 not in numbers)
    if first and first.day_periods:  # A later file may hold a part of a day.
        step, lowest = first.day_periods.minutes * MINUTE, first.day_periods.first
    if step is None:
        raise unreadable(
            f"Expected column {periods.name!r} to number the periods of a whole day, such as 1 to "
            "24, 48 or 96. Give a column with the time of day in its place.",
            "time_column",
            "unreadable_date",
        )
    found = DayPeriods(minutes=step // MINUTE, first=lowest)
    column = joined(days, " ", periods, name=days.name)
    rows = np.unique(column.codes, return_index=True)[1]
    midnight, since = dates.clock[days.codes[rows]], (numbers[rows] - lowest) * step
    is_read = dates.is_read[days.codes[rows]] & (since >= 0) & (since < DAY + HOUR)
    # Periods count the time that has passed, so a day on which the clocks change has more or fewer.
    if zone:
        utc = to_utc(midnight, zone) + since
        clock = to_clock(utc, zone)
        return column, dates._replace(clock=clock, is_read=is_read, offsets=clock - utc), found
    ends = pd.Series(since[is_read] + step).groupby(midnight[is_read]).max()
    if len(odd := ends[(ends > DAY) | ((ends == DAY - HOUR) & (ends.index < ends.index.max()))]):
        raise unreadable(
            f"The periods of {Times(odd.index.to_numpy()).label(0)} in column {periods.name!r} "
            f"come to {odd.iloc[0] / HOUR:g} hours. Give `timezone`: the one whose clocks change "
            "on that day, or UTC.",
            "timezone",
            "ambiguous_date",
        )
    return column, dates._replace(clock=midnight + since, is_read=is_read, offsets=None), found
