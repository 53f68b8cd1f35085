"""Timestamps as callers give them: on a local clock, and in UTC where that is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from app.errors import InvalidInput
from app.forecasting.arrays import Integers

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND

_WITHOUT_OFFSET = re.compile(r"(?:\d{4}(?:-\d\d(?:-\d\d(?:[T ]\d\d:\d\d[:.\d]*+)?+)?+)?+\n)++")
# Nine digits or more, unless they are a date and an hour run together.
_EPOCH_COUNT = re.compile(r"\d{9,19}(\.\d+)?", re.ASCII)
_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d([0-5]\d){0,2}")
# For counts since 1970 in UTC: the plausible range, and the microseconds in a unit.
EPOCHS = {
    "epoch_s": (1e8, 5e9, SECOND),
    "epoch_ms": (1e11, 5e12, 1_000),
    "epoch_us": (1e14, 5e15, 1),
    "epoch_ns": (1e17, 5e18, 1e-3),
}
_FIXED_OFFSET = re.compile(r"[+-]\d\d:\d\d(:\d\d)?")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


@dataclass(frozen=True, slots=True, eq=False)
class Times:
    """Microseconds since 1970. They compare by value, so that they can be a cache's key."""

    clock: Integers
    utc: Integers | None = None  # Known if the timestamps came with offsets.
    zone: str | None = None  # An IANA name, or a fixed offset such as +02:00.

    def __hash__(self) -> int:
        return hash(self.clock.tobytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Times) and self._contents() == other._contents()

    def _contents(self) -> tuple[bytes, bytes | None, str | None]:
        return self.clock.tobytes(), None if self.utc is None else self.utc.tobytes(), self.zone

    def label(self, index: int) -> str:
        moment = np.datetime64(int(self.clock[index]), "us")
        return str(np.datetime_as_string(moment, "D" if self.clock[index] % DAY == 0 else "auto"))

    def take(self, indices: Integers) -> "Times":
        return Times(
            self.clock[indices], None if self.utc is None else self.utc[indices], self.zone
        )

    def in_zone(self, zone: str | None) -> "Times":
        """The same moments on the clock of `zone`. Those without an offset are already on it."""
        if zone is None or zone == self.zone:
            return self
        find_zone(zone)  # An unknown one is refused even where nothing has to be converted.
        return Times(self.clock if self.utc is None else to_clock(self.utc, zone), self.utc, zone)

    def elapsed(self) -> Integers:
        """UTC if there is a zone. Of a repeated clock time, the one listed earlier comes first."""
        if self.zone is None or self.utc is not None:
            return self.clock if self.utc is None else self.utc
        index = pd.DatetimeIndex(self.clock.view("M8[us]"))
        is_first = ~index.duplicated("first" if self.clock[0] <= self.clock[-1] else "last")
        placed = index.tz_localize(find_zone(self.zone), ambiguous=is_first, nonexistent="NaT")
        if placed.hasnans:
            raise InvalidInput(
                f"{self.label(int(placed.isna().argmax()))} does not exist in {self.zone}: the "
                "clocks skip it. Correct the timestamp or the timezone.",
                code="invalid_timestamp",
            )
        return np.asarray(placed.asi8)


@lru_cache(maxsize=256)
def find_zone(name: str) -> tzinfo:
    try:
        if _FIXED_OFFSET.fullmatch(name):
            return timezone(datetime.strptime(name, "%z").utcoffset() or timedelta())
        if re.match("localtime|posix|right/", name):
            raise KeyError(name)  # These are among the system's files, but differ between machines.
        return ZoneInfo("UTC" if name == "utc" else name)
    except (KeyError, ValueError, OSError) as error:
        raise InvalidInput(
            f"Expected an IANA time zone such as 'Europe/Berlin', but got {name!r}.",
            code="invalid_timezone",
        ) from error


def to_clock(utc: Integers, zone: str) -> Integers:
    index = pd.DatetimeIndex(utc.view("M8[us]"), tz="UTC")
    return np.asarray(index.tz_convert(find_zone(zone)).tz_localize(None).asi8)


def to_utc(clock: Integers, zone: str, *, is_first: bool = True) -> Integers:
    """A skipped clock time keeps the day before's offset. `is_first` picks among repeated ones."""
    index = pd.DatetimeIndex(clock.view("M8[us]"))
    # pandas' `shift_forward` goes wrong where the clocks do not skip exactly one whole hour.
    placed = index.tz_localize(find_zone(zone), np.full(len(clock), is_first), "NaT")
    utc, is_skipped = np.array(placed.asi8), placed.isna()
    if is_skipped.any():
        utc[is_skipped] = to_utc(clock[is_skipped] - DAY, zone) + DAY
    return utc


def distinct(numbers: Integers) -> Integers:
    """In order. np.unique hashes whole numbers, which takes many times as long for timestamps."""
    ordered = np.sort(numbers)
    return ordered.compress(np.diff(ordered, prepend=ordered[:1] - 1) != 0)


def offset_label(microseconds: int) -> str:
    """With seconds only if it has any, as those of some zones did until 1972."""
    clock = str(timedelta(seconds=abs(microseconds) // SECOND)).zfill(8).removesuffix(":00")
    return f"{'-' if microseconds < 0 else '+'}{clock}"


def parse_times(texts: Sequence[str], zone: str | None = None) -> Times:
    """Read ISO 8601 dates or date-times, or epoch times. A year or month means its first day."""
    if all(map(_EPOCH_COUNT.fullmatch, texts)) and not all(map(_DATE_AND_HOUR.fullmatch, texts)):
        counts = np.array(texts, float)
        for least, most, unit in EPOCHS.values():
            if least <= counts.min() and counts.max() < most:
                utc = np.round(counts * (unit / 1_000)).astype(np.int64) * 1_000
                return with_offsets(utc, 0 * utc).in_zone(zone)
    try:
        if _WITHOUT_OFFSET.fullmatch("\n".join(texts) + "\n"):
            return Times(np.array(texts, "M8[us]").view(np.int64)).in_zone(zone)
        moments = [datetime.fromisoformat(text) for text in texts]
    except ValueError as error:
        raise InvalidInput(
            "Expected ISO 8601 timestamps such as 2024-01-31 or 2024-01-31T09:30:00, or epoch "
            f"seconds or milliseconds: {error}.",
            code="invalid_timestamp",
        ) from error
    clock = np.array([(moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND for moment in moments])
    offsets = [offset // _MICROSECOND for m in moments if (offset := m.utcoffset()) is not None]
    if not offsets:
        return Times(clock).in_zone(zone)
    if len(offsets) < len(moments):
        raise InvalidInput(
            "Some timestamps have a UTC offset and some have none. Give all or none an offset.",
            code="invalid_timestamp",
        )
    return with_offsets(clock, np.array(offsets)).in_zone(zone)


def with_offsets(clock: Integers, offsets: Integers) -> Times:
    """Their zone is the latest timestamp's offset."""
    utc = clock - offsets
    return Times(clock, utc, offset_label(int(offsets[utc.argmax()])))
