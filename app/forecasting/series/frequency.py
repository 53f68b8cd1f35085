"""Finding a series' timeline from its timestamps, its frequency, or both."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from pandas.tseries.frequencies import to_offset

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.series.timeline import (
    FIRST_BUSINESS_DAY,
    LAST_BUSINESS_DAY,
    MONTH_END,
    MONTHS,
    WEEKDAYS,
    Timeline,
    Unit,
    count_units,
    day_in_month,
    months_of,
    weekday,
)
from app.forecasting.series.times import DAY, HOUR, Times, distinct, parse_times, to_utc
from app.forecasting.series.zones import local_zone


@dataclass(frozen=True, slots=True)
class Frequency:
    unit: Unit
    step: int
    anchor: int = 0  # Zero leaves it to the data.
    phase: int | None = None  # The weekday or month that the alias names.
    size: int = 1  # The units in one of the alias's periods: 7 for 2W, but 1 for 14D.


_MONTH_FORMS = {
    "{}": 0,
    "{}S": 1,
    "{}E": MONTH_END,
    "B{}S": FIRST_BUSINESS_DAY,
    "B{}E": LAST_BUSINESS_DAY,
}
# Their unit, size and anchor. pandas has dropped the bare letters, but callers still write them.
_CALENDAR_ALIASES: dict[str, tuple[Unit, int, int]] = {
    "D": ("day", 1, 0),
    "W": ("day", 7, 0),
    "B": ("business_day", 1, 0),
    "SMS": ("half_month", 1, 15),
    "SME": ("half_month", 1, MONTH_END),
    **{
        form.format(letter): ("month", size, anchor)
        for letter, size in (("M", 1), ("Q", 3), ("HY", 6), ("Y", 12), ("A", 12))
        for form, anchor in _MONTH_FORMS.items()
    },
}
_RESPELT = {"H": "h", "T": "min", "Min": "min", "S": "s", "d": "D", "w": "W", "b": "B", "SM": "SME"}
_DURATION = re.compile(r"([0-9.]* ?(D|h|min|s|ms|us))+")


@lru_cache(maxsize=256)
def parse_frequency(alias: str) -> Frequency:
    spelt = re.sub(r"[A-Za-z]+", lambda word: _RESPELT.get(word[0], word[0]), alias)
    parts = re.fullmatch(r"(0*[1-9][0-9]{0,4})? ?([A-Z]+)(?:-(\w+))?", spelt)
    if parts and parts[2] in _CALENDAR_ALIASES:
        (unit, size, anchor), suffix = _CALENDAR_ALIASES[parts[2]], (parts[3] or "").upper()
        frequency = Frequency(unit, size * int(parts[1] or 1), anchor, None, size)
        if suffix in (names := () if size == 1 else WEEKDAYS if unit == "day" else MONTHS):
            return replace(frequency, phase=names.index(suffix))
        if parts[2] == "SMS" and suffix in map(str, range(2, 28)):
            return replace(frequency, anchor=int(suffix))
        if not suffix or (parts[2], suffix) == ("SME", "15"):
            return frequency
    elif _DURATION.fullmatch(spelt):
        with suppress(ValueError, OverflowError):
            step, rest = divmod(to_offset(spelt).nanos, 1000)
            if 0 < step < 100_000 * DAY and not rest:
                return Frequency("elapsed", step)
    raise InvalidInput(
        "Expected a pandas frequency alias such as 15min, h, D, B, W, W-MON, SMS, MS, ME, QS or "
        f"YS, but got {alias!r}.",
        code="invalid_frequency",
    )


@lru_cache(maxsize=4096)
def timeline_from_start(start: str, alias: str, zone: str | None) -> Timeline:
    """As in pandas, a start that is off the alias's grid moves forward to it.

    Unlike there, W, MS, QS and YS take their weekday, day and month from the start, and so do BQS
    and BYS from one that is the first business day of its month.
    """
    times, frequency = parse_times([start], zone), parse_frequency(alias)
    unit, anchor, phase = frequency.unit, frequency.anchor, frequency.phase
    is_loose = (unit, anchor) == ("month", 0) or (phase is None and anchor in (0, 1))
    if is_loose and unit != "business_day":
        return timeline_from_times(times, alias)
    own = count_units(unit, anchor, times)
    is_past = Timeline(unit, 1, 0, anchor).clock_at(own)[0] < times.clock[0] // DAY * DAY
    origin = int(own[0] + is_past)
    if unit == "day" and phase is not None:
        origin += (phase - int(weekday(own)[0])) % 7
    elif unit == "month":
        if phase is None:
            phase = 11 if anchor != FIRST_BUSINESS_DAY else 0 if is_past else origin
        origin += (phase - origin) % frequency.size
    return Timeline(unit, frequency.step, origin, anchor, times.zone)


def timeline_from_times(times: Times, alias: str | None = None) -> Timeline:
    """The timeline that starts at the earliest of `times`. Its anchor comes from the data."""
    frequency = parse_frequency(alias) if alias else _infer_frequency(times)
    unit, anchor = frequency.unit, frequency.anchor
    if unit == "month":
        days = times.clock // DAY
        anchor = _month_anchor(days, anchor) or _usual_day(days)
    elif unit == "elapsed" and _follows_the_clock(times, frequency.step):
        unit = "clock"
    origin = int(count_units(unit, anchor, times).min())
    zone = local_zone(times) if unit == "elapsed" else times.zone
    return Timeline(unit, frequency.step, origin, anchor, zone)


def period_labels(times: Times, frequency: Frequency) -> Times:
    """The timestamp of the period that each of these times, which are in order, falls in.

    As in pandas, a week is named by its last day, and that is Sunday unless the alias says. Unlike
    there, several months such as 2MS keep to the calendar year, so that later files line up.
    """
    unit, step, anchor, phase = frequency.unit, frequency.step, frequency.anchor, frequency.phase
    if unit == "elapsed":
        past = times.clock % step
        utc = None if times.utc is None or step > HOUR else times.utc - past
        return Times(times.clock - past, utc, times.zone)
    units = count_units(unit, anchor, times)
    if unit == "day" and frequency.size == 7:
        first = units[0] + ((6 if phase is None else phase) - weekday(units[0])) % 7
        units = units + (first - units) % step
    elif unit == "month" and anchor in (MONTH_END, LAST_BUSINESS_DAY):
        units = units + ((11 if phase is None else phase) - units) % step
    elif unit == "month":  # In Q-DEC and Y-JUN, the month named is the period's last.
        units = units - (units - (0 if phase is None else phase + (anchor == 0))) % step
    else:
        units = units - (units - units[0]) % step
    return Times(Timeline(unit, step, 0, anchor or 1).clock_at(units), None, times.zone)


def regularity(clock: Integers, frequency: str | None = None) -> float:
    """The share of their timeline that these times fill, marked down for an unusual timeline."""
    times = Times(distinct(clock))
    if len(times.clock) < 2:
        return 1.0
    try:
        timeline = timeline_from_times(times, frequency)
        if frequency:
            periods = distinct(count_units(timeline.unit, timeline.anchor, times) // timeline.step)
            return len(periods) ** 2 / float(np.ptp(periods) + 1) / len(times.clock)
        share = len(times.clock) / float(timeline.positions(times)[-1] + 1)
    except InvalidInput:
        return 0.0
    if timeline.unit == "month":
        is_round = 12 % timeline.step == 0 or timeline.step in (48, 60, 120)
        is_usual = is_round and not 1 < timeline.anchor < MONTH_END
    else:
        is_usual = timeline.unit != "day" or timeline.step in (1, 7, 14, 28)
    return share if is_usual else share / 5


def _follows_the_clock(times: Times, step: int) -> bool:
    """Whether readings at 0:00, 6:00 and so on kept to those hours when the clocks changed."""
    if not times.zone or step <= HOUR or ((times.clock - times.clock[0]) % step).any():
        return False
    utc = to_utc(times.clock, times.zone) if times.utc is None else times.utc
    return bool(((utc - utc[0]) % step).any())


def _days_of_month(days: Integers) -> Integers:
    return days - day_in_month(months_of(days), 1) + 1


def _usual_day(days: Integers) -> int:
    return int(np.median(np.where(_days_of_month(days + 1) == 1, MONTH_END, _days_of_month(days))))


def _month_anchor(days: Integers, preferred: int = 0) -> int:
    """The anchor that gives exactly these days, or zero."""
    months, latest = months_of(days), int(_days_of_month(days).max())
    for anchor in (preferred or 1, MONTH_END, latest, LAST_BUSINESS_DAY, FIRST_BUSINESS_DAY):
        if (day_in_month(months, anchor) == days).all():
            return anchor
    return 0


def _infer_frequency(times: Times) -> Frequency:
    clock = distinct(times.clock)
    gaps = np.diff(clock)
    if not len(gaps):
        raise InvalidInput(
            f"The frequency cannot be inferred from the one timestamp {times.label(0)}. "
            "Give `frequency`.",
            code="unknown_frequency",
        )
    # A day is 23 hours long when the clocks go forward and the timestamps are in UTC.
    if gaps.min() >= 23 * HOUR and not _has_an_odd_step(times):
        days = distinct(times.clock // DAY)
        return _infer_from_days(days) if len(days) > 1 else Frequency("elapsed", int(gaps[0]))
    step = _commonest(gaps)
    if times.zone and (len(gaps) == 1 or not _follows_the_clock(times, step)):
        elapsed = distinct(times.elapsed())
        step = _commonest(np.diff(elapsed)) if len(elapsed) > 1 else step
    return Frequency("elapsed", step)


def _has_an_odd_step(times: Times) -> bool:
    """Whether it is exact, longer than a day and no whole number of days, as 36 hours is."""
    gaps = np.diff(distinct(times.clock if times.utc is None else times.utc))
    return len(gaps) > 1 and gaps.min() % DAY != 0 and not (gaps % gaps.min()).any()


def _infer_from_days(days: Integers) -> Frequency:
    gaps = np.diff(days)
    months = months_of(days)
    if gaps.min() >= 22 and np.diff(months).min() > 0:
        # Steps of four weeks or of 30 days also stay near one day of the month for a while.
        is_even = np.ptp(gaps) == 0 and (gaps[0] % 7 == 0 or len(gaps) > 2)
        anchor = _month_anchor(days)
        is_anchored = anchor and (not 1 < anchor < MONTH_END or not is_even or gaps[0] % 7)
        if is_anchored or (np.ptp(_days_of_month(days)) <= 6 and not is_even):
            return Frequency("month", _commonest(np.diff(months)))
    # A stray day, such as that of the export, must not hide the months.
    if any((days == day_in_month(months, anchor)).mean() >= 0.9 for anchor in (1, MONTH_END)):
        return Frequency("month", _commonest(np.diff(distinct(months))))
    if gaps.min() >= 13 and len(days) > 3:
        for anchor in (15, 16, MONTH_END):
            early = day_in_month(months, 15 if anchor == MONTH_END else 1)
            if ((days == early) | (days == day_in_month(months, anchor))).all():
                return Frequency("half_month", 1, anchor)
    step = _commonest(gaps)
    if 1 < step <= 4 and (gaps % step != 0).mean() > 0.25 and len(gaps) > 4:
        step = 1  # Daily data with most days absent.
    skips_a_weekend = (days[-1] + 3) // 7 > (days[0] + 3) // 7
    if (
        (step == 1 or (step == 3 and gaps.min() == 1))
        and skips_a_weekend
        and weekday(days).max() < 5
    ):
        return Frequency("business_day", 1)
    if step == 3 and len(days) == 2 and weekday(days)[0] == 4:
        return Frequency("business_day", 1)
    return Frequency("day", step)


def _commonest(gaps: Integers) -> int:
    """The step: the smallest gap if it is frequent, so that one stray timestamp cannot set it."""
    sizes, counts = np.unique(gaps, return_counts=True)
    return int(sizes[0] if counts[0] >= len(gaps) / 5 else sizes[counts.argmax()])
