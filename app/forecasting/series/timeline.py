"""The regular grid of times that a series lies on."""

import calendar
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.series.times import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Times,
    offset_label,
    to_clock,
    to_utc,
)

Unit = Literal["elapsed", "clock", "day", "business_day", "half_month", "month"]
"""`elapsed` and `clock` count microseconds: the first in UTC, the second on the local clock."""

# A month's anchor is a day of the month, or one of these.
MONTH_END, FIRST_BUSINESS_DAY, LAST_BUSINESS_DAY = 31, -1, -2
WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")

_EPOCH = np.datetime64("1970-01-01")
_LAST_DAY = calendar.timegm((9999, 12, 30, 0, 0, 0)) // 86_400
_UNIT_DAYS = {"day": 1, "business_day": 7 / 5, "half_month": 365.25 / 24, "month": 365.25 / 12}


def weekday(days: Integers) -> Integers:
    return (days + 3) % 7


def months_of(days: Integers) -> Integers:
    return days.view("M8[D]").astype("M8[M]").view(np.int64)


def day_in_month(months: Integers, anchor: int | Integers) -> Integers:
    first = months.view("M8[M]").astype("M8[D]").view(np.int64)
    if isinstance(anchor, int) and 1 <= anchor <= 28:
        return first + (anchor - 1)
    last = (months + 1).view("M8[M]").astype("M8[D]").view(np.int64) - 1
    if isinstance(anchor, int) and anchor == FIRST_BUSINESS_DAY:
        return np.where(weekday(first) > 4, first + 7 - weekday(first), first)
    if isinstance(anchor, int) and anchor == LAST_BUSINESS_DAY:
        return last - np.maximum(weekday(last) - 4, 0)
    return np.minimum(first + anchor - 1, last)


def count_units(unit: Unit, anchor: int, times: Times) -> Integers:
    """The unit that each time falls in, counted from 1970."""
    if unit in ("elapsed", "clock"):
        return times.elapsed() if unit == "elapsed" else times.clock
    days = times.clock // DAY
    if unit == "day":
        return days
    if unit == "business_day":
        return (days + 3) // 7 * 5 + np.minimum(weekday(days), 4) - 3  # 1970 began on a Thursday.
    months = months_of(days)
    if unit == "month":
        return months
    return 2 * months + (days >= day_in_month(months, 16 if anchor == MONTH_END else anchor))


@dataclass(frozen=True, slots=True)
class Timeline:
    unit: Unit
    step: int  # In units.
    origin: int  # The first point, in units since 1970.
    anchor: int = 0  # For half months, the day of the second half's point.
    zone: str | None = None

    @property
    def has_time_of_day(self) -> bool:
        return self.unit in ("elapsed", "clock")

    @property
    def step_days(self) -> float:
        """The average length of a step."""
        return self.step * _UNIT_DAYS.get(self.unit, 1 / DAY)

    @property
    def frequency(self) -> str:
        """The pandas alias. A bare M, Q or Y stands for a day of the month that pandas lacks."""
        count, name = self.step, {"day": "D", "business_day": "B"}.get(self.unit, "")
        if self.has_time_of_day:
            sizes = ((HOUR, "h"), (MINUTE, "min"), (SECOND, "s"), (1000, "ms"), (1, "us"))
            count, name = next((count // size, name) for size, name in sizes if count % size == 0)
        elif self.unit == "day" and count % 7 == 0:
            count, name = count // 7, f"W-{WEEKDAYS[(self.origin + 3) % 7]}"
        elif self.unit == "half_month":
            name = {MONTH_END: "SME", 15: "SMS"}.get(self.anchor, f"SMS-{self.anchor}")
        elif self.unit == "month":
            size, letter = next(p for p in ((12, "Y"), (3, "Q"), (1, "M")) if count % p[0] == 0)
            forms = {1: "{}S", MONTH_END: "{}E", FIRST_BUSINESS_DAY: "B{}S"}
            name = (forms | {LAST_BUSINESS_DAY: "B{}E"}).get(self.anchor, "{}").format(letter)
            count, month = count // size, self.origin % size
            if name[-1] in "SE" and month != (0 if name[-1] == "S" else size - 1):
                name += f"-{MONTHS[month]}"
        return f"{count}{name}" if count > 1 else name

    def shifted(self, steps: int) -> "Timeline":
        return Timeline(
            self.unit, self.step, self.origin + steps * self.step, self.anchor, self.zone
        )

    def check_length(self, length: int) -> None:
        if (self.origin / self.step + length) * self.step_days > _LAST_DAY:
            raise InvalidInput(
                f"{length:,} steps of {self.frequency} would pass the year 9999. Check the "
                "frequency and the horizon.",
                code="invalid_timestamp",
            )

    def clock(self, first: int, count: int) -> Integers:
        """The local clock times of `count` points from position `first`, in microseconds."""
        self.check_length(first + count)
        return self.clock_at(self._units(first, count))

    def labels(self, first: int, count: int) -> tuple[str, ...]:
        """ISO dates for daily and slower data, else date-times, with the offset if in a zone."""
        # The series of a batch mostly share their future, which is short enough to keep.
        return (_cached_labels if count <= 400 else _labels)(self.shifted(first), count)

    def label(self, position: int) -> str:
        return self.labels(position, 1)[0]

    def positions(self, times: Times) -> Integers:
        """Where each time lies, counted from the first point. One off the grid is refused."""
        # A fixed offset changes with the seasons, so a local date or hour is taken as written.
        if self.unit == "elapsed" or not (self.zone or "+").startswith(("+", "-")):
            times = times.in_zone(self.zone)
        units = count_units(self.unit, self.anchor, times)
        positions, remainders = np.divmod(units - self.origin, self.step)
        is_off = remainders != 0
        if self.unit == "business_day":
            is_off |= weekday(times.clock // DAY) > 4
        if is_off.any():
            raise InvalidInput(
                f"Expected timestamps at frequency {self.frequency} from {self.label(0)}, "
                f"but {times.label(int(is_off.argmax()))} lies between two of them. Correct it, "
                "or give the right frequency.",
                code="irregular_timestamps",
            )
        return positions

    def _units(self, first: int, count: int) -> Integers:
        start = self.origin + first * self.step
        return np.arange(start, start + count * self.step, self.step)

    def clock_at(self, units: Integers) -> Integers:
        match self.unit:
            case "elapsed" if self.zone:
                return to_clock(units, self.zone)
            case "elapsed" | "clock":
                return units
            case "day":
                return units * DAY
            case "business_day":
                return np.busday_offset(_EPOCH, units).view(np.int64) * DAY
            case "half_month":
                days = np.where(units % 2, self.anchor, 15 if self.anchor == MONTH_END else 1)
                return day_in_month(units // 2, days) * DAY
            case "month":
                return day_in_month(units, self.anchor) * DAY


def _date_times(clock: Integers, is_whole: bool) -> list[str]:
    # `np.datetime_as_string` would take twice the room for each, which slows a long series.
    moments = clock.view("M8[us]").astype("M8[s]" if is_whole else "M8[us]")
    texts: list[str] = moments.astype("U19" if is_whole else "U26").tolist()
    return texts


def _labels(timeline: Timeline, count: int) -> tuple[str, ...]:
    clock, zone = timeline.clock(0, count), timeline.zone
    if not timeline.has_time_of_day:
        return tuple(np.datetime_as_string((clock // DAY).view("M8[D]")).tolist())
    is_whole = timeline.step % SECOND == 0 and timeline.origin % SECOND == 0
    if zone is None:
        return tuple(_date_times(clock, is_whole))
    utc = timeline._units(0, count) if timeline.unit == "elapsed" else to_utc(clock, zone)
    clock = to_clock(utc, zone)
    texts = _date_times(clock, is_whole)
    offsets = (clock - utc).tolist()
    suffixes = {offset: offset_label(offset) for offset in set(offsets)}
    return tuple(text + suffixes[offset] for text, offset in zip(texts, offsets, strict=True))


_cached_labels = lru_cache(maxsize=512)(_labels)
