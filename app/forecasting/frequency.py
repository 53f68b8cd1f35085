"""Finding a series' timeline from its timestamps, its frequency, or both."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.timeline import (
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
from app.forecasting.times import DAY, HOUR, MINUTE, SECOND, Times, parse_times, to_utc


@dataclass(frozen=True, slots=True)
class Frequency:
    unit: Unit
    step: int
    anchor: int = 0  # Zero leaves it to the data.
    phase: int | None = None  # The weekday or month that the alias names.


_ALIASES: dict[str, Frequency] = {
    alias: Frequency(cast(Unit, unit), step, anchor)
    for aliases, unit, step, anchor in (
        ("us", "elapsed", 1, 0),
        ("ms", "elapsed", 1000, 0),
        ("s S", "elapsed", SECOND, 0),
        ("min T", "elapsed", MINUTE, 0),
        ("h H", "elapsed", HOUR, 0),
        ("D d", "day", 1, 0),
        ("W w", "day", 7, 0),
        ("B b", "business_day", 1, 0),
        ("SMS", "half_month", 1, 15),
        ("SME SM", "half_month", 1, MONTH_END),
        ("A", "month", 12, 0),
        ("AS", "month", 12, 1),
    )
    for alias in aliases.split()
} | {
    form.format(letter): Frequency("month", step, anchor)
    for letter, step in (("M", 1), ("Q", 3), ("Y", 12))
    for form, anchor in (
        ("{}", 0),
        ("{}S", 1),
        ("{}E", MONTH_END),
        ("B{}S", FIRST_BUSINESS_DAY),
        ("B{}E", LAST_BUSINESS_DAY),
    )
}


@lru_cache(maxsize=256)
def parse_frequency(alias: str) -> Frequency:
    parts = re.fullmatch(r"([1-9][0-9]{0,4})?([A-Za-z]+)(?:-([A-Z]{3}|16))?", alias)
    if parts and (base := _ALIASES.get(parts[2])):
        step, suffix = base.step * int(parts[1] or 1), parts[3]
        names = {("day", 7): WEEKDAYS, ("month", 3): MONTHS, ("month", 12): MONTHS}
        if suffix in (known := names.get((base.unit, base.step), ())):
            return Frequency(base.unit, step, base.anchor, known.index(suffix))
        if suffix == "16" and parts[2] == "SMS":
            return Frequency(base.unit, step, 16)
        if suffix is None:
            return Frequency(base.unit, step, base.anchor)
    raise InvalidInput(
        "Expected a pandas frequency alias such as 15min, h, D, B, W, W-MON, SMS, MS, ME, QS or "
        f"YS, but got {alias!r}.",
        code="invalid_frequency",
    )


@lru_cache(maxsize=4096)
def timeline_from_start(start: str, alias: str, zone: str | None) -> Timeline:
    """As in pandas, an alias that names a weekday or an end moves the start forward to it."""
    times, frequency = parse_times([start], zone), parse_frequency(alias)
    unit, step, anchor = frequency.unit, frequency.step, frequency.anchor
    day = times.clock // DAY
    if unit == "day" and frequency.phase is not None:
        origin = int((day + (frequency.phase - weekday(day)) % 7)[0])
        return Timeline(unit, step, origin, 0, times.zone)
    if unit == "business_day" and weekday(day)[0] > 4:
        times = Times((day + 7 - weekday(day)) * DAY, None, times.zone)
    if unit == "month" and (anchor not in (0, 1) or (anchor and frequency.phase is not None)):
        month, phase = int(months_of(day)[0]), frequency.phase
        if phase is None:
            phase = month if anchor == FIRST_BUSINESS_DAY else 11
        month += (phase - month) % _ALIASES[alias.lstrip("0123456789").partition("-")[0]].step
        return Timeline(unit, step, month, anchor, times.zone)
    return timeline_from_times(times, alias)


def timeline_from_times(times: Times, alias: str | None = None) -> Timeline:
    """The timeline that starts at the earliest of `times`. Its anchor comes from the data."""
    frequency = parse_frequency(alias) if alias else _infer_frequency(times)
    unit, anchor = frequency.unit, frequency.anchor
    if unit == "month":
        days = times.clock // DAY
        anchor = _month_anchor(days, anchor) or int(np.median(_days_of_month(days)))
    elif unit == "elapsed" and _follows_the_clock(times, frequency.step):
        unit = "clock"
    origin = int(count_units(unit, anchor, times).min())
    return Timeline(unit, frequency.step, origin, anchor, times.zone)


def period_labels(times: Times, frequency: Frequency) -> Times:
    """The timestamp of the period that each of these times, which are in order, falls in.

    As in pandas, a week is named by its last day, and that is Sunday unless the alias says.
    """
    unit, step, anchor, phase = frequency.unit, frequency.step, frequency.anchor, frequency.phase
    if unit == "elapsed":
        past = times.clock % step
        utc = None if times.utc is None or step > HOUR else times.utc - past
        return Times(times.clock - past, utc, times.zone)
    units = count_units(unit, anchor, times)
    if unit == "day" and step % 7 == 0:
        first = units[0] + ((6 if phase is None else phase) - weekday(units[0])) % 7
        units = units + (first - units) % step
    elif unit == "month" and anchor in (MONTH_END, LAST_BUSINESS_DAY):
        units = units + ((11 if phase is None else phase) - units) % step
    else:
        units = units - (units - ((phase or 0) if unit == "month" else units[0])) % step
    return Times(Timeline(unit, step, 0, anchor or 1).clock_at(units), None, times.zone)


def _follows_the_clock(times: Times, step: int) -> bool:
    """Whether readings at 0:00, 6:00 and so on kept to those hours when the clocks changed."""
    if not times.zone or step <= HOUR or ((times.clock - times.clock[0]) % step).any():
        return False
    utc = to_utc(times.clock, times.zone) if times.utc is None else times.utc
    return bool(((utc - utc[0]) % step).any())


def _days_of_month(days: Integers) -> Integers:
    return days - day_in_month(months_of(days), 1) + 1


def _month_anchor(days: Integers, preferred: int = 0) -> int:
    """The anchor that gives exactly these days, or zero."""
    months, latest = months_of(days), int(_days_of_month(days).max())
    for anchor in (preferred or 1, MONTH_END, latest, LAST_BUSINESS_DAY, FIRST_BUSINESS_DAY):
        if (day_in_month(months, anchor) == days).all():
            return anchor
    return 0


def _infer_frequency(times: Times) -> Frequency:
    clock: Integers = np.unique(times.clock)
    gaps = np.diff(clock)
    if not len(gaps):
        raise InvalidInput(
            f"The frequency cannot be inferred from the one timestamp {times.label(0)}. "
            "Give `frequency`.",
            code="unknown_frequency",
        )
    # A day is 23 hours long when the clocks go forward and the timestamps are in UTC.
    if gaps.min() >= 23 * HOUR and not _has_an_odd_step(times):
        days = np.unique(times.clock // DAY)
        return _infer_from_days(days) if len(days) > 1 else Frequency("elapsed", int(gaps[0]))
    step = _commonest(gaps)
    if times.zone and (len(gaps) == 1 or not _follows_the_clock(times, step)):
        elapsed: Integers = np.unique(times.elapsed())
        step = _commonest(np.diff(elapsed)) if len(elapsed) > 1 else step
    return Frequency("elapsed", step)


def _has_an_odd_step(times: Times) -> bool:
    """Whether it is exact, longer than a day and no whole number of days, as 36 hours is."""
    gaps = np.diff(np.unique(times.clock if times.utc is None else times.utc))
    return len(gaps) > 1 and gaps.min() % DAY != 0 and not (gaps % gaps.min()).any()


def _infer_from_days(days: Integers) -> Frequency:
    gaps = np.diff(days)
    months = months_of(days)
    if gaps.min() >= 22 and np.diff(months).min() > 0:
        # Steps of four weeks or of 30 days also stay near one day of the month for a while.
        is_even = np.ptp(gaps) == 0 and (gaps[0] % 7 == 0 or len(gaps) > 2)
        anchor = _month_anchor(days)
        is_anchored = anchor in (1, MONTH_END) or (anchor and not (is_even and gaps[0] % 7 == 0))
        if is_anchored or (np.ptp(_days_of_month(days)) <= 6 and not is_even):
            return Frequency("month", _commonest(np.diff(months)))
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
