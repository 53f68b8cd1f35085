"""The days that the steps of a timeline cover."""

from functools import lru_cache

import numpy as np

from app.forecasting.arrays import Integers
from app.forecasting.series.timeline import (
    LAST_BUSINESS_DAY,
    MONTH_END,
    Timeline,
    day_in_month,
)
from app.forecasting.series.times import DAY

Spans = tuple[Integers, Integers]
"""The first day of each step and the day after its last, counted from 1970."""


@lru_cache(maxsize=8)  # The series of a batch mostly share their timeline.
def step_spans(timeline: Timeline, length: int) -> Spans:
    if timeline.unit == "month":
        is_dated_by_end = timeline.anchor in (MONTH_END, LAST_BUSINESS_DAY)
        first = timeline.origin - (timeline.step - 1) * is_dated_by_end
        edges = day_in_month(first + timeline.step * np.arange(length + 1), 1)
        return edges[:-1], edges[1:]
    if timeline.unit == "half_month":
        edges = timeline.clock(0, length + 1) // DAY
        return edges[:-1], edges[1:]
    days, width = timeline.clock(0, length) // DAY, max(int(timeline.step_days), 1)
    # Weeks dated by a Monday begin on it. Other weeks, as in pandas, end on their date.
    is_dated_by_end = width % 7 == 0 and not timeline.frequency.endswith("W-MON")
    starts = days - (width - 1) * is_dated_by_end
    return starts, starts + width


def days_in_steps(days: Integers, spans: Spans) -> Integers:
    """How many of the sorted `days` each step covers."""
    return np.asarray(days.searchsorted(spans[1]) - days.searchsorted(spans[0]))
