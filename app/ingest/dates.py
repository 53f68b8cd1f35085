"""Reading a column of dates in one format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.frequency import parse_frequency, timeline_from_times
from app.forecasting.timeline import MONTH_END, count_units, day_in_month, weekday
from app.forecasting.times import DAY, SECOND, Times
from app.ingest.date_texts import (
    Parts,
    date_parts,
    looks_like_date,
    order_of,
    pattern_of,
    split_time,
    time_of_day,
)
from app.ingest.grid import as_flags, shown, unreadable
from app.ingest.words import CALENDAR_PARTS, names_time, words_of

POSITION = "position"
# The kinds of number that each part of a date may be written as.
_FITS = {"y": "YN", "m": "mNn", "d": "Nn", "q": "qNn", "w": "wNn", "h": "h"}
_LARGEST = {"m": 12, "d": 31, "q": 4, "w": 53, "h": 2}
_ORDERS = ("ymd", "dmy", "mdy", "ym", "my", "yq", "qy", "yw", "wy", "yh", "hy", "yy", "y")
_ISO = (
    r"^(?P<clock>[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)(?:000)?"
    r" ?(?P<offset>Z|UTC|[-+]\d\d(?::?\d\d)?|)$"
)
_RUN_TOGETHER = (
    (r"^(\d\d)(\d\d)(\d\d)$", "%y%m%d"),
    (r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", "%d%m%Y"),
    (r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", "%m%d%Y"),
    (r"^((?:19|20)\d\d)([1-4])$", "%Y%q"),
)
_YEARLESS = ("dm", "md")
# For counts from an epoch: the plausible range, microseconds in a unit, and the epoch in days.
_COUNTS = {
    "serial": (10_000, 80_000, DAY, -25_569),
    "epoch_s": (1e8, 5e9, SECOND, 0),
    "epoch_ms": (1e11, 5e12, 1_000, 0),
    "epoch_us": (1e14, 5e15, 1, 0),
    "epoch_ns": (1e17, 5e18, 1e-3, 0),
}


@dataclass(frozen=True)
class Dates:
    """What a list of distinct texts says."""

    clock: Integers  # Microseconds since 1970, or plain counts in the format `position`.
    is_read: Flags
    format: str
    offsets: Integers | None = None
    weight: float = 1.0  # How usual this way of reading them is.
    order: str = ""


class Hints(NamedTuple):
    given: str | None = None  # The format that the caller gave.
    usual: str | None = None  # That of the dataset's first file.
    frequency: str | None = None


def read_dates(texts: Any, name: str, hints: Hints) -> Dates | None:
    """The format that reads the most texts, and of those the one that spaces them regularly."""
    if hints.given:
        return _as_given(texts, hints.given)
    if iso := _iso(texts):
        return iso
    if hints.usual and (dates := _as_given(texts, hints.usual)) and dates.is_read.all():
        return dates
    usual = order_of(hints.usual or "")
    opposite = {"dmy": "mdy", "mdy": "dmy"}.get(usual)
    orders = [order for order in (*_ORDERS, *_YEARLESS) if order != opposite]
    options = [*_written(texts.to_pylist(), orders, name), *_counted(texts)]
    options += _run_together(texts, name, opposite)
    most = max((option.is_read.sum() for option in options), default=0)
    if most == 0:
        return None
    options = [option for option in options if option.is_read.sum() == most]
    for option in options:
        if option.format == hints.usual or (usual and option.order == usual):
            return option
    best = options[0] if len(options) == 1 else _most_regular(options, texts, name, hints.frequency)
    return None if best.order in _YEARLESS else best


def regularity(clock: Integers, frequency: str | None = None) -> float:
    """The share of their timeline that these times fill, marked down for an unusual timeline."""
    times = Times(np.unique(clock))
    if len(times.clock) < 2:
        return 1.0
    try:
        timeline = timeline_from_times(times, frequency)
        if frequency:
            periods = np.unique(count_units(timeline.unit, timeline.anchor, times) // timeline.step)
            return len(periods) ** 2 / float(np.ptp(periods) + 1) / len(times.clock)
        share = len(times.clock) / float(timeline.positions(times)[-1] + 1)
    except InvalidInput:
        return 0.0
    if timeline.unit == "month":
        is_usual = 12 % timeline.step == 0 and not 1 < timeline.anchor < MONTH_END
    else:
        is_usual = timeline.unit != "day" or timeline.step in (1, 7, 14, 28)
    return share if is_usual else share / 5


def _most_regular(options: list[Dates], texts: Any, name: str, frequency: str | None) -> Dates:
    if frequency:
        parse_frequency(frequency)

    def score(option: Dates) -> float:
        clock = option.clock[option.is_read]
        days = clock if option.order == "" else clock // DAY * DAY
        points = option.weight * (regularity(days, frequency) + 0.01)
        # Hours that run on through midnight show which days are neighbours.
        has_hours = not frequency and len(np.unique(clock)) > 2 * len(np.unique(days))
        return points * (regularity(clock) + 0.01) if has_hours else points

    if all(option.order in _YEARLESS for option in options):
        return options[0]
    (top, best), *others = sorted(((score(o), o) for o in options), key=lambda pair: -pair[0])
    for points, other in others:
        differs = (best.clock != other.clock) & best.is_read & other.is_read
        if differs.any() and 1.9 * points > top:
            cell = int(differs.argmax())
            one, two = (Times(option.clock).label(cell) for option in (best, other))
            if other.order in _YEARLESS or best.order in _YEARLESS:
                dated = other if best.order in _YEARLESS else best
                one, two = Times(dated.clock).label(cell), "a day without a year"
                choice = (
                    f"{dated.format} for the first. Or add the year, or give `time_column=none`"
                )
            else:
                choice = f"{best.format} for the first, {other.format} for the second"
            raise unreadable(
                f"The date {shown(texts[cell].as_py())} in column {name!r} can be {one} or {two}, "
                f"and the spacing does not settle it. Give `date_format`: {choice}.",
                "date_format",
                "ambiguous_date",
            )
    return best


def _as_given(texts: Any, pattern: str) -> Dates | None:
    if pattern == POSITION:
        numbers = _as_numbers(texts)
        is_read = (numbers == np.round(numbers)) & (np.abs(numbers) < 1e15)
        return Dates(np.where(is_read, numbers, 0).astype(np.int64), is_read, POSITION)
    if pattern in (*_COUNTS, "decimal_year"):
        return next((dates for dates in _counted(texts, pattern) if dates.format == pattern), None)
    for dates in _run_together(texts, "date", None):
        if dates.format == pattern:
            return dates
    order = order_of(pattern)
    for dates in _written(texts.to_pylist(), [order] if order in (*_ORDERS, "ydm") else [], None):
        if 2 * dates.is_read.sum() >= len(texts):
            return dates
    try:
        moments = pd.to_datetime(texts.to_pylist(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise unreadable(
            f"Expected a `date_format` such as %d/%m/%Y, but got {pattern!r}: {error}",
            "date_format",
        ) from error
    clock = np.where(moments.notna(), moments.as_unit("us").asi8, 0)
    return Dates(clock, moments.notna(), pattern, 0 * clock if "%z" in pattern else None)


def _iso(texts: Any) -> Dates | None:
    """The quick way, for timestamps that a program wrote. A few footers may be among them."""
    if not pc.match_substring_regex(texts[:5], _ISO).true_count:
        return None
    parts = pc.extract_regex(texts, _ISO)
    is_read, (moments, suffixes) = as_flags(parts.is_valid()), parts.flatten()
    others = texts.filter(~is_read)
    if len(others) > 100 or any(map(looks_like_date, others.to_pylist())):
        return None
    suffixes = suffixes.fill_null(suffixes[int(is_read.argmax())]).dictionary_encode()
    found = [time_of_day(f"0:00{suffix.lower()}") for suffix in suffixes.dictionary.to_pylist()]
    offsets = [time[1] for time in found if time and time[1] is not None]
    if len(offsets) < len(found) and found != [(0, None)]:
        return None
    try:
        clock = moments.fill_null("1970-01-01").cast(pa.timestamp("us")).cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    pattern = pattern_of(texts[int(is_read.argmax())].as_py(), "ymd")
    each = np.array(offsets)[suffixes.indices.to_numpy()] if offsets else None
    return Dates(clock.to_numpy(), is_read, pattern, each, order="ymd")


def _written(texts: list[str], orders: Sequence[str], name: str | None) -> Iterator[Dates]:
    """A reading for each order of parts that fits. Without a name, the order was given."""
    days: dict[str, int] = {}
    halves = [split_time(text) for text in texts]
    day_of = np.array([days.setdefault(day, len(days)) for day, _ in halves], np.int64)
    parts = [date_parts(day) or Parts("", ()) for day in days]
    times = [time_of_day(time) for _, time in halves]
    has_offset = np.array([bool(time and time[1] is not None) for time in times])
    # One format for the column: with offsets or without.
    in_utc = 2 * has_offset.sum() > sum(bool(time) for _, time in halves)
    has_time = np.array([time is not None for time in times]) & (has_offset == in_utc)
    since_midnight = np.array([time[0] if time else 0 for time in times], np.int64)
    offsets = np.array([(time and time[1]) or 0 for time in times], np.int64) if in_utc else None
    numbers = np.array([(*part.numbers, 0, 0, 0)[:3] for part in parts], np.int64).reshape(-1, 3)
    shapes, shape_of = np.unique([part.kinds for part in parts], return_inverse=True)
    for order in orders:
        fits = np.array([_fits(shape, order) for shape in shapes], bool)[shape_of]
        if not fits.any():
            continue
        fields = {letter: numbers[:, i] for i, letter in reversed(list(enumerate(order)))}
        day_numbers, is_valid = _days(fields, fits)
        if order == "yy":  # A year that spans two, as in 2019/20.
            is_valid &= (numbers[:, 1] - numbers[:, 0]) % 100 == 1
        if (is_read := is_valid[day_of] & has_time).any():
            example = int(is_read.argmax())
            kinds = parts[day_of[example]].kinds
            weight = 1.0 if name is None else _weight(order, kinds, texts[example], name, fields)
            clock = np.where(is_read, day_numbers[day_of] * DAY + since_midnight, 0)
            if name is not None and fields.get("y", fits)[is_valid].min() > 2100:
                weight /= 10  # 240105 is a day of 2024 rather than a month of 2401.
            if weight:
                yield Dates(
                    clock, is_read, pattern_of(texts[example], order), offsets, weight, order
                )


def _run_together(texts: Any, name: str, ruled_out: str | None) -> Iterator[Dates]:
    """Digits that could be any number, so they count only in a column that is named for time."""
    for digits, pattern in _RUN_TOGETHER if names_time(name) else ():
        order = order_of(pattern)
        if order != ruled_out and pc.match_substring_regex(texts[:5], digits).true_count:
            apart = r"\1-Q\2" if order == "yq" else r"\1-\2-\3"
            cut = pc.replace_substring_regex(texts, digits, apart).to_pylist()
            for dates in _written(cut, [order], name):
                # Serials that all end in 1 to 4 would be a wonder.
                yield replace(dates, format=pattern, weight=4 if order == "yq" else dates.weight)


def _fits(kinds: str, order: str) -> bool:
    if len(kinds) != len(order) or (order in ("y", "yy") and kinds[0] != "Y"):
        return False
    return all(kind in _FITS[letter] for kind, letter in zip(kinds, order, strict=True))


def _weight(order: str, kinds: str, example: str, name: str, fields: dict[str, Integers]) -> float:
    """Conventions, which count where the spacing leaves a choice. Zero rules an order out."""
    named = {CALENDAR_PARTS.get(word) for word in words_of(name)}
    for letter, part in (("q", "quarter"), ("w", "week")):
        if letter in order and letter not in kinds:
            if part in named:
                return 4
            # A bare number beside the year is a month, unless it runs just as these do.
            seen = set(fields[letter].tolist()) - {0}
            # A thirteenth month, year after year, is the year's own figure and no week.
            is_weeks = len(seen) > 13 or (len(seen) == 13 and len(set(fields["y"]) - {0}) == 1)
            is_typical = seen == {1, 2, 3, 4} if letter == "q" else is_weeks
            return 0.9 if is_typical and "Y" in kinds and "month" not in named else 0
    if order == "ymd" and kinds[0] != "Y":
        return 0.45
    return 0.3 if order == "mdy" and re.match(r"\d+\.\d+\.", example) else 1


def _days(fields: dict[str, Integers], fits: Flags) -> tuple[Integers, Flags]:
    is_valid = fits.copy()
    for letter in fields.keys() & _LARGEST.keys():
        is_valid &= (fields[letter] >= 1) & (fields[letter] <= _LARGEST[letter])
    years = _with_century(fields.get("y", np.full(len(fits), 2000)), is_valid)
    is_valid &= (years >= 1000) & (years < 3000)
    months = (years - 1970) * 12
    for letter, length in (("m", 1), ("q", 3), ("h", 6)):
        months += (fields.get(letter, 1) - 1) * length
    days = day_in_month(months, 1) + fields.get("d", 1) - 1
    if "w" in fields:  # ISO weeks: the first one holds 4 January.
        days += 3 - weekday(days + 3) + 7 * (fields["w"] - 1)
        return days, is_valid & (days + 3 < day_in_month(months + 12, 1))
    return days, is_valid & (days <= day_in_month(months, MONTH_END))


def _with_century(years: Integers, is_valid: Flags) -> Integers:
    """Two-digit years form one stretch, which ends no more than 20 years from now."""
    short = np.unique(years[is_valid & (years < 100)])
    if not len(short):
        return years
    last = short[np.diff(short, append=short[0] + 100).argmax()]
    limit = date.today().year + 20
    end = limit - (limit - last) % 100
    return np.where(years < 100, end - (end - years) % 100, years)


def _as_numbers(texts: Any) -> Floats:
    is_number = pc.match_substring_regex(texts, r"^-?\d+([.,]\d+)?([eE]\+?\d\d?)?$")
    plain = pc.replace_substring(pc.if_else(is_number, texts, "nan"), ",", ".")
    return np.asarray(plain.cast(pa.float64()).to_numpy())


def _counted(texts: Any, given: str | None = None) -> Iterator[Dates]:
    numbers = _as_numbers(texts)
    for name, (least, most, unit, epoch) in _COUNTS.items():
        is_read = (numbers >= (0 if name == given else least)) & (numbers < most)
        if is_read.any():
            grain = SECOND if name == "serial" else 1_000
            counts = np.round(np.where(is_read, numbers, 0) * (unit / grain)).astype(np.int64)
            offsets = None if name == "serial" else 0 * counts
            yield Dates(counts * grain + epoch * DAY, is_read, name, offsets)
    is_year = (numbers >= 1000) & (numbers < 3000)
    months = (np.where(is_year, numbers, 1970) - 1970) * 12
    for shift in (0, 0.5):  # The start of each month, or its middle.
        nearest = np.round(months - shift)
        if (np.abs(months - shift - nearest)[is_year] < 0.1).all() and (months % 12).any():
            yield Dates(day_in_month(nearest.astype(np.int64), 1) * DAY, is_year, "decimal_year")
