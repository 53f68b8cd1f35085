"""Removing points from a series."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags
from app.forecasting.series.series import Series, padded
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import Times, parse_times

_BARE_DATE = re.compile(r"\d{4}(-\d\d){0,2}")


def without_points(series: Series, start: str | None, end: str | None) -> Series:
    """The series without its points from `start` to `end`, both inclusive.

    Inner points become gaps. Removing an end shortens the series to its remaining values.
    """
    n = len(series.values)
    is_chosen = _between(series.timeline, n, start, end)
    if not len(chosen := np.flatnonzero(is_chosen)):
        return series
    series = replace(series, values=np.where(is_chosen, np.nan, series.values))
    if not len(known := np.flatnonzero(~np.isnan(series.values))):
        raise InvalidInput(
            "That would leave no value. To remove the whole series, leave out `from` and `to`.",
            code="no_values",
        )
    if chosen[-1] > known[-1]:
        series = _shortened(series, int(known[-1]) + 1)
    if chosen[0] < known[0]:
        series = series.tail(len(series.values) - int(known[0]))
    return series


def _shortened(series: Series, length: int) -> Series:
    """The regressors of the removed points become the future, as far as they have no gap."""
    n, regressors = len(series.values), {}
    for name, column in series.regressors.items():
        gaps = np.flatnonzero(np.isnan(padded(column, n)[length:]))
        regressors[name] = column[: length + gaps[0]] if len(gaps) else column
    return replace(series.head(length), regressors=regressors)


def _between(timeline: Timeline | None, length: int, start: str | None, end: str | None) -> Flags:
    is_chosen = np.ones(length, bool)
    if start is not None:
        is_chosen &= ~_is_before(timeline, length, start, inclusive=False)
    if end is not None:
        is_chosen &= _is_before(timeline, length, end, inclusive=True)
    return is_chosen


def _is_before(timeline: Timeline | None, length: int, bound: str, *, inclusive: bool) -> Flags:
    if timeline is None:
        if not bound.isdecimal():
            raise InvalidInput(
                f"The series has no time, so expected a position counted from 0, but got {bound!r}."
            )
        return np.arange(length) < min(int(bound) + inclusive, length)
    moment = _moment(bound, inclusive)
    if timeline.unit == "elapsed" and moment.utc is not None:  # Exact where an hour is repeated.
        return np.asarray(timeline.origin + timeline.step * np.arange(length) < moment.utc)
    return np.asarray(timeline.clock(0, length) < moment.in_zone(timeline.zone).clock)


@lru_cache(maxsize=16)  # The series of a call share their bounds.
def _moment(bound: str, is_end: bool) -> Times:
    """Where `bound` begins, or just after it ends. A bare day, month or year lasts to its end."""
    times = parse_times([bound])
    if not is_end:
        return times
    if _BARE_DATE.fullmatch(bound):
        return Times(np.array([np.datetime64(bound) + 1], "M8[us]").view(np.int64))
    return Times(times.clock + 1, None if times.utc is None else times.utc + 1, times.zone)
