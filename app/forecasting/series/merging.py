"""Placing new observations on a series' own timeline."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.series.attributes import MAX_ATTRIBUTES, Attributes
from app.forecasting.series.frequency import parse_frequency, timeline_from_times
from app.forecasting.series.jitter import snapped_to, without_jitter
from app.forecasting.series.series import (
    Series,
    check_numbers,
    check_size,
    distinct_positions,
    padded,
    quoted,
)
from app.forecasting.series.timeline import Timeline, day_in_month, months_of
from app.forecasting.series.times import DAY, Times
from app.forecasting.series.zones import zone_after
from app.settings import Limits

MAX_REGRESSORS = 500
MONTHLY_LEEWAY = 6  # Days. Monthly readings are often taken a little early or late.
# A night's observations mostly share their few times, so what follows from those is remembered.
_FEW_TIMES, _REMEMBERED = 100, 4096


class Observations(NamedTuple):
    """Points for one series, placed by `times` or, in a series without time, by `offset`.

    Entry i of a column belongs to time i. Entries beyond the times follow the latest of them step
    by step, and a regressor's entries beyond the values are its future. With no values and no
    place, the regressors follow the stored values.
    """

    id: str
    times: Times | None
    offset: int | None
    values: Floats  # NaN makes the point a gap, even if it had a value.
    regressors: Mapping[str, Floats]  # NaN leaves what is stored.
    frequency: str | None = None
    attributes: Attributes | None = None  # Others stay as they are. Empty text removes one.

    @property
    def number_count(self) -> int:
        return len(self.values) + sum(map(len, self.regressors.values()))


class GapFill(NamedTuple):
    """What becomes of the times between a series' stored points and its new ones."""

    is_zero: bool = False
    unfinished: Times | None = None  # A period that stays a gap all the same.


NO_FILL = GapFill()


class Merged(NamedTuple):
    series: Series
    added: int  # Values for times that lay outside the series.
    corrected: int  # Values that differ from those stored.
    changes_past: bool
    changes_anything: bool
    positions: Integers  # Of the new values, counted from the first point before the merge.


def empty_series(new: Observations, usual: Timeline | None) -> Series:
    """A series for observations of an unknown id. It takes the `usual` timeline if that fits."""
    if not len(new.values):
        raise InvalidInput(
            "The dataset has no such series, and a new one needs at least one value. Check the id.",
            code="no_values",
        )
    nothing, timeline = np.empty(0), None
    if new.times:
        find = _remembered_timeline if len(new.times.clock) <= _FEW_TIMES else _own_timeline
        timeline = find(new.times, new.frequency, usual)
    return Series(new.id, nothing, timeline, dict.fromkeys(new.regressors, nothing))


def _own_timeline(times: Times, alias: str | None, usual: Timeline | None) -> Timeline:
    if usual and times.zone in (None, usual.zone):
        with suppress(InvalidInput):
            _check_frequency(usual, alias)
            positions = usual.positions(_as_seen_by(usual, times))
            _check_days(usual, times, positions)
            if len(positions) < 3 or np.diff(np.sort(positions)).min() == 1:
                return usual.shifted(int(positions.min()))
    return timeline_from_times(without_jitter(times, alias), alias)


_remembered_timeline = lru_cache(maxsize=_REMEMBERED)(_own_timeline)


def merge(series: Series, new: Observations, limits: Limits, fill: GapFill = NO_FILL) -> Merged:
    """The series with the observations written into it."""
    merged = _merge_points(series, new, limits, fill)
    if not new.attributes or new.attributes.items() <= series.attributes.items():
        return merged
    labelled = with_attributes(merged.series, new.attributes)
    has_changed = merged.changes_anything or labelled.attributes != series.attributes
    return merged._replace(series=labelled, changes_anything=has_changed)


def with_attributes(series: Series, changes: Attributes) -> Series:
    """Those that are not named stay as they are. Empty text removes one."""
    attributes = {name: text for name, text in {**series.attributes, **changes}.items() if text}
    if len(attributes) > MAX_ATTRIBUTES:
        raise InvalidInput(
            f"The series would have {len(attributes)} attributes, over the limit of "
            f"{MAX_ATTRIBUTES}. Remove some, by sending them as empty text."
        )
    return replace(series, attributes=attributes)


class _Shape(NamedTuple):
    """All that settles where observations go. It holds none of their numbers."""

    timeline: Timeline | None
    stored_count: int
    times: Times | None
    offset: int | None
    frequency: str | None
    value_count: int
    entry_count: int  # Of the longest column.


class _Plan(NamedTuple):
    timeline: Timeline | None  # After the merge.
    positions: Integers  # Of the longest column's entries, from the first point before the merge.
    shift: int  # The steps that come before that point.
    length: int  # Of the values after the merge.
    growth: int  # In steps, the regressors' future included.
    outside_count: int  # Of the values for times that the series lacked.
    is_rezoned: bool


def _plan(shape: _Shape, limits: Limits) -> _Plan:
    timeline, n, positions = shape.timeline, shape.stored_count, _positions(shape, limits)
    at, end = positions[: shape.value_count], int(positions.max(initial=0)) + 1
    shift = -int(positions.min(initial=0))
    if shift and not (len(at) and at.min() == -shift):
        raise InvalidInput("A regressor cannot start before the series' first value.")
    subject = "The number of points in the series, counting the gaps,"
    limits.enforce("max_points", max(n, end) + shift, subject)
    is_rezoned = False
    if timeline:
        timeline.check_length(end)
        if shape.times and n and (zone := zone_after(timeline, n - 1, shape.times)):
            timeline, is_rezoned = replace(timeline, zone=zone), True
        timeline = timeline.shifted(-shift) if shift else timeline
    length, growth = shift + max(n, int(at.max(initial=-1)) + 1), max(end - n, 0) + shift
    outside_count = int(np.count_nonzero((at < 0) | (at >= n)))
    return _Plan(timeline, positions, shift, length, growth, outside_count, is_rezoned)


_remembered_plan = lru_cache(maxsize=_REMEMBERED)(_plan)


def _plan_for(series: Series, new: Observations, limits: Limits) -> _Plan:
    count = max(map(len, (new.values, *new.regressors.values())))
    place = new.times, new.offset, new.frequency
    shape = _Shape(series.timeline, len(series.values), *place, len(new.values), count)
    is_small = max(count, len(new.times.clock) if new.times else 0) <= _FEW_TIMES
    return (_remembered_plan if is_small else _plan)(shape, limits)


def _merge_points(series: Series, new: Observations, limits: Limits, fill: GapFill) -> Merged:
    check_numbers(new.values, "The series")
    plan, n = _plan_for(series, new, limits), len(series.values)
    timeline, positions, shift, length, growth, added, is_rezoned = plan
    if not (len(positions) or new.regressors):
        return Merged(series, 0, 0, False, False, positions)
    unknown = [name for name in new.regressors if name not in series.regressors]
    growth = growth * (1 + len(series.regressors)) + n * len(unknown)
    check_size(new.number_count, growth, limits, "series")

    at, skipped = positions[: len(new.values)], 0.0 if fill.is_zero else np.nan
    values = _written(series.values, shift, length, at, new.values, skipped)
    if fill.is_zero and fill.unfinished and series.timeline:
        period = series.timeline.positions(fill.unfinished)
        values[shift + period[(period >= n) & (period < length - shift) & ~np.isin(period, at)]] = (
            np.nan
        )
    corrected = _differences(series.values, values[shift:]) if added < len(at) else 0
    added = length - n if fill.is_zero else added
    changes_past, changes_future = bool(shift or corrected or is_rezoned or unknown), False
    regressors = {}
    for name in (*series.regressors, *unknown):
        before = series.regressors.get(name, values[:0])
        column = new.regressors.get(name, before[:0])
        check_numbers(column, f"The regressor {name!r}")
        places = positions[known := np.flatnonzero(~np.isnan(column))]
        reach = shift + max(len(before), int(places.max(initial=-1)) + 1)
        after = regressors[name] = _written(before, shift, reach, places, column[known])
        changes_past = changes_past or _differences(before[:n], after) > 0
        changes_future = (
            changes_future or len(after) > len(before) or _differences(before, after) > 0
        )
    merged = Series(series.id, values, timeline, regressors, series.attributes, series.ended)
    for name in unknown:
        _check_new_regressor(merged, name, list(series.regressors))
    has_changed = changes_past or changes_future or added > 0
    return Merged(merged, added, corrected, changes_past, has_changed, at)


def _check_new_regressor(series: Series, name: str, stored: list[str]) -> None:
    """A value without its regressors counts as a gap, so a misspelt name would void the history."""
    has_value = ~np.isnan(series.values)
    is_covered = has_value & ~np.isnan(padded(series.regressors[name], len(has_value)))
    if (covered := int(is_covered.sum())) <= (count := int(has_value.sum())) / 2:
        raise InvalidInput(
            f"Got the regressor {name!r}, but those of the stored series are "
            f"{quoted(stored) or 'none'}. To add one, give it for most of the series' {count:,} "
            f"values, not for {covered:,}.",
            code="unknown_regressors",
        )
    if len(series.regressors) > MAX_REGRESSORS:
        raise InvalidInput(f"A series can have at most {MAX_REGRESSORS} regressors.")


def _written(
    column: Floats,
    shift: int,
    length: int,
    positions: Integers,
    entries: Floats,
    skipped: float = np.nan,
) -> Floats:
    result = np.full(length, skipped)
    result[shift : shift + len(column)] = column
    result[positions + shift if shift else positions] = entries
    return result


def _differences(before: Floats, after: Floats) -> int:
    after = after[: len(before)]
    if before.tobytes() == after.tobytes():  # The usual case, and ten times quicker to tell.
        return 0
    return int(np.count_nonzero((before != after) & ~(np.isnan(before) & np.isnan(after))))


def _positions(shape: _Shape, limits: Limits) -> Integers:
    """Where the entries of the longest column go, counted from the series' first point."""
    timeline, n, times, offset, frequency, value_count, count = shape
    if times is None and offset is None and not value_count:
        return n + np.arange(count)
    if timeline is None:
        if times is not None or (offset is None and n):
            raise InvalidInput(
                "The stored series has no time, so give the `offset` of the first value and no "
                f"timestamps. An offset of {n} appends.",
                code="offset_required",
            )
        return (offset or 0) + np.arange(count)
    if times is None:
        raise InvalidInput(
            "The stored series has time, so give `timestamps` or `start`. Its next point is "
            f"{timeline.label(n)}.",
            code="timestamps_required",
        )
    _check_frequency(timeline, frequency)
    times = snapped_to(timeline, _as_seen_by(timeline, times))
    given = distinct_positions(timeline, times, limits)
    _check_days(timeline, times, given)
    if count <= len(given):
        return given[:count]
    return np.concatenate([given, given.max() + 1 + np.arange(count - len(given))])


def _check_frequency(timeline: Timeline, alias: str | None) -> None:
    if alias is not None:
        given, unit = (
            parse_frequency(alias),
            "elapsed" if timeline.has_time_of_day else timeline.unit,
        )
        if (given.unit, given.step) != (unit, timeline.step):
            raise InvalidInput(
                f"The stored series has the frequency {timeline.frequency}, but the observations "
                f"have {alias}. Convert them, or replace the dataset.",
                code="frequency_mismatch",
            )


def _as_seen_by(timeline: Timeline, times: Times) -> Times:
    zone = timeline.zone
    if times.zone in (None, zone):
        return times
    if timeline.unit != "elapsed" and (zone is None or zone[0] in "+-"):
        # Such a series keeps to the local clock, whose offset changes with the seasons.
        return Times(times.clock)
    if not timeline.has_time_of_day and times.utc is None:
        return Times(times.clock)  # A date is the same in every zone.
    utc = times.elapsed()
    if zone is None and (utc != times.clock).any():
        raise InvalidInput(
            f"The stored series has no time zone, but the timestamps are in {times.zone}. Leave "
            "the zone out, or replace the dataset.",
            code="invalid_timezone",
        )
    return Times(times.clock, utc, times.zone).in_zone(zone)


def _check_days(timeline: Timeline, times: Times, positions: Integers) -> None:
    """Any day falls in some month, but one day's value must not overwrite a month's."""
    if timeline.unit != "month":
        return
    days = times.in_zone(timeline.zone).clock // DAY
    months = timeline.origin + positions * timeline.step
    is_off = np.abs(days - day_in_month(months, timeline.anchor)) > MONTHLY_LEEWAY
    # A bare month is read as its first day.
    if is_off.any() and (is_off := is_off & (days != day_in_month(months_of(days), 1))).any():
        first = int(is_off.argmax())
        raise InvalidInput(
            f"Expected timestamps at frequency {timeline.frequency}, such as "
            f"{timeline.label(int(positions[first]))}, but got {times.label(first)}. "
            "Correct it, or add the values up to that frequency first.",
            code="irregular_timestamps",
        )
