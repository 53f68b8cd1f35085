"""Reading a column of dates in one format."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.date_parts import days_of
from app.forecasting.series.frequency import regularity
from app.forecasting.series.timeline import day_in_month
from app.forecasting.series.times import DAY, EPOCHS, SECOND, Times, distinct
from app.ingest.cells import date_texts
from app.ingest.cells.date_texts import looks_like_date, order_of, pattern_of
from app.ingest.cells.table import Column, matching, shown, unreadable
from app.ingest.cells.words import CALENDAR_PARTS, names_time, words_of

POSITION = "position"
# The orders that a date's parts come in, with the kinds of number that they may be written as.
# `yy` is a year that spans two, as in 2019/20.
_KINDS = {"y": "[YN]", "m": "[mNn]", "d": "[Nn]", "q": "[qwNn]", "w": "[wNn]", "h": "h"}
_ORDERS = {
    order: "".join(map(_KINDS.__getitem__, order))
    for order in ("ymd", "dmy", "mdy", "ym", "my", "yq", "qy", "yw", "wy", "yh", "hy", "dm", "md")
} | {"ym": "[YN][mNn]|nN", "yy": "Y[YN]", "y": "Y"}
_YEARLESS = ("dm", "md")
_ISO = r"^[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d[:.\d]*(Z|[-+][\d:]+)?)?$"
# Digits that could be any number, so they count only in a column that is named for time.
_RUN_TOGETHER = {
    "%y%m%d": (r"^(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3"),
    "%d%m%Y": (r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", r"\1-\2-\3"),
    "%m%d%Y": (r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", r"\1-\2-\3"),
    "%Y%q": (r"^((?:19|20)\d\d)([1-4])$", r"\1-Q\2"),
}
_SERIAL_EPOCH = -25_569 * DAY  # The day that spreadsheets count from.


class Dates(NamedTuple):
    """One way to read a column's distinct texts."""

    clock: Integers  # Microseconds since 1970, or plain counts in the format `position`.
    is_read: Flags
    format: str
    offsets: Integers | None = None
    weight: float = 1.0  # How usual this format is. With zero, it has to be asked for.
    has_year: bool = True  # A single digit does not count as a year.

    @property
    def order(self) -> str:
        return order_of(self.format)

    @property
    def read_count(self) -> int:
        return int(self.is_read.sum())

    @property
    def is_sorted(self) -> bool:
        return len(set(np.sign(np.diff(self.clock[self.is_read])).tolist())) <= 1


def read_dates(column: Column, given: str | None, usual: str, alias: str | None) -> Dates | None:
    """The format that reads the most texts, and of those the one that spaces them regularly.

    The caller has `given` a format and a frequency `alias`, or the dataset has a `usual` format.
    """
    texts = column.distinct
    if (given or usual) == POSITION:
        return as_positions(texts)
    if (not given or given.startswith("%Y-%m-%d")) and (iso := _iso(texts)):
        return iso
    readings = [*_written(texts, list(_ORDERS), column.name), *_counted(texts, given)]
    readings += _run_together(texts, column.name)
    if given:
        return _as_given(texts, given, readings)
    opposite = {"dmy": "mdy", "mdy": "dmy"}.get(order_of(usual))
    readings = [dates for dates in readings if dates.weight and dates.order != opposite]
    most = max((dates.read_count for dates in readings), default=0)
    with suppress(InvalidInput):
        if usual and (dates := _as_given(texts, usual, readings)).read_count >= most:
            return dates
    readings = [dates for dates in readings if dates.read_count == most]
    if all(dates.order in _YEARLESS for dates in readings):
        return None
    # Jan-04 to Dec-04 and then Jan-05 are in order only if the digits are years.
    if any(dates.has_year and dates.is_sorted for dates in readings):
        readings = [dates for dates in readings if dates.order not in _YEARLESS or dates.is_sorted]
    return _most_regular(readings, column, alias)


def as_positions(texts: Any) -> Dates:
    numbers = _as_numbers(texts)
    is_read = (numbers == np.round(numbers)) & (np.abs(numbers) < 1e15)
    return Dates(np.where(is_read, numbers, 0).astype(np.int64), is_read, POSITION)


def _most_regular(readings: list[Dates], column: Column, frequency: str | None) -> Dates:
    def score(dates: Dates) -> float:
        clock = dates.clock[dates.is_read]
        days = clock // DAY * DAY if dates.order else clock
        points = dates.weight * (regularity(days, frequency) + 0.01)
        # Hours that run on through midnight show which days are neighbours.
        has_hours = not frequency and len(distinct(clock)) > 2 * len(distinct(days))
        return points * (regularity(clock) + 0.01) if has_hours else points

    scores = [score(dates) for dates in readings] if len(readings) > 1 else [1.0]
    ranks: list[int] = sorted(range(len(readings)), key=lambda rank: -scores[rank])
    best, *rivals = (readings[rank] for rank in ranks if 1.9 * scores[rank] > max(scores))
    rivals = [r for r in rivals if (r.clock != best.clock)[r.is_read & best.is_read].any()]
    if not all(dates.has_year for dates in (best, *rivals)):
        dated = next(readings[rank] for rank in ranks if readings[rank].order not in _YEARLESS)
        cell = int(dated.is_read.argmax())
        problem = (
            f"shows no clear year. If it is {Times(dated.clock).label(cell)}, give `date_format`: "
            f"{dated.format}. Otherwise add the year, or give `time_column=none`"
        )
    elif rivals:
        other = rivals[0]
        cell = int(((other.clock != best.clock) & other.is_read & best.is_read).argmax())
        problem = (
            f"can be {Times(best.clock).label(cell)} or {Times(other.clock).label(cell)}, and the "
            f"spacing does not settle it. Give `date_format`: {best.format} for the first, "
            f"{other.format} for the second"
        )
    else:
        return best
    subject = f"The date {shown(column.distinct[cell].as_py())} in column {column.name!r}"
    raise unreadable(f"{subject} {problem}.", code="ambiguous_date")


def _as_given(texts: Any, pattern: str, readings: list[Dates]) -> Dates:
    """Our parser knows more languages and marks than strptime, which reads any other pattern."""
    order = order_of(pattern)
    alike = [r for r in readings if r.format == pattern or ("y" in order and r.order == order)]
    alike = [dates for dates in alike if ("%U" in dates.format) == ("%U" in pattern)]
    best = max(alike, key=lambda dates: dates.read_count, default=None)
    if best and 2 * best.read_count >= len(texts):
        return best
    try:
        moments = pd.to_datetime(texts.to_pylist(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        if best:
            return best
        message = f"Expected a `date_format` such as %d/%m/%Y, but got {pattern!r}: {error}"
        raise unreadable(message, "date_format") from error
    clock = np.where(moments.notna(), moments.as_unit("us").asi8, 0)
    strict = Dates(clock, moments.notna(), pattern, 0 * clock if "%z" in pattern else None)
    return best if best and best.read_count >= strict.read_count else strict


def _iso(texts: Any) -> Dates | None:
    """The quick way, for timestamps that a program wrote. A few footers may be among them."""
    is_read = matching(texts, _ISO)
    others, example = texts.filter(~is_read), texts[int(is_read.argmax())]
    if not is_read.any() or len(others) > 100 or any(map(looks_like_date, others.to_pylist())):
        return None
    stamps = pc.replace_substring_regex(pc.if_else(is_read, texts, example), r"(\.\d{6})\d+", r"\1")
    local = pc.replace_substring_regex(stamps, r"(:[\d.]+)[-+Z].*", r"\1")
    try:
        clock, offsets = local.cast(pa.timestamp("us")).to_numpy().view(np.int64), None
        if not local.equals(stamps):
            offsets = clock - stamps.cast(pa.timestamp("us", "UTC")).to_numpy().view(np.int64)
    except pa.ArrowInvalid:
        return None
    return Dates(clock, is_read, pattern_of(example.as_py(), "ymd"), offsets)


def _written(texts: Any, orders: Sequence[str], name: str) -> Iterator[Dates]:
    """A reading for each order of parts that fits. Each day and time of day is taken apart once."""
    halves = np.array([date_texts.split_time(text) for text in texts.to_pylist()], object)
    (day_of, day_texts), (time_of, time_texts) = map(pd.factorize, halves.T)
    times = [date_texts.time_of_day(text) or (-1, None) for text in time_texts]
    since_midnight = np.array([time for time, _ in times])[time_of]
    offsets = np.array([offset for _, offset in times], float)[time_of]
    # One format for the column: with offsets or without.
    in_utc = 2 * np.isfinite(offsets).sum() > (halves[:, 1] != "").sum()
    has_time = (since_midnight >= 0) & (np.isfinite(offsets) == in_utc)
    whole_offsets = np.nan_to_num(offsets).astype(np.int64) if in_utc else None
    parts = [date_texts.date_parts(text) for text in day_texts]
    numbers = np.array([(*numbers, 0, 0, 0)[:3] for _, numbers in parts])
    shapes, shape_of = np.unique([kinds for kinds, _ in parts], return_inverse=True)
    # Weeks start on Monday, as ISO has them, or on Sunday, as in American health statistics.
    for order, week in [*product(orders, ["%V"]), *((o, "%U") for o in orders if "w" in o)]:
        fits = np.array([bool(re.fullmatch(_ORDERS[order], shape)) for shape in shapes])[shape_of]
        if order == "yy":
            fits &= (numbers[:, 1] - numbers[:, 0]) % 100 == 1
        if not fits.any():
            continue
        fields = {letter: numbers[:, order.index(letter)] for letter in order}
        days, is_valid = days_of(fields, fits, first_weekday=6 if week == "%U" else 0)
        if (is_read := is_valid[day_of] & has_time).any():
            first = int(is_read.argmax())
            example, kinds = texts[first].as_py(), parts[day_of[first]][0]
            weight = _weight(order, kinds, example, name, {k: v[fits] for k, v in fields.items()})
            yield Dates(
                np.where(is_read, days[day_of] * DAY + since_midnight, 0),
                is_read,
                pattern_of(example, order).replace("%V", week),
                whole_offsets,
                weight / 3 if week == "%U" else weight,
                has_year="y" in order and kinds[order.index("y")] != "n",
            )


def _run_together(texts: Any, name: str) -> Iterator[Dates]:
    for pattern, (digits, apart) in _RUN_TOGETHER.items():
        if matching(texts[:5], digits).any():
            cut = pc.replace_substring_regex(texts, digits, apart)
            for dates in _written(cut, [order_of(pattern)], name):
                # Serial dates would hardly all end in 1 to 4.
                weight = 4 if "%q" in pattern else dates.weight
                yield dates._replace(format=pattern, weight=weight * names_time(name))


def _weight(order: str, kinds: str, example: str, name: str, fields: dict[str, Integers]) -> float:
    """How usual it is to write dates in this order. It counts where the spacing leaves a choice."""
    if "y" in order and fields["y"].min() > 2100:
        return 0.1  # 240105 is a day of 2024 rather than a month of 2401.
    named = {CALENDAR_PARTS.get(word) for word in words_of(name)}
    for letter, part in (("q", "quarter"), ("w", "week")):
        if letter in order and letter not in kinds:
            if part in named:
                return 4
            # A bare number beside the year is a month, unless it runs just as these do.
            seen, is_one_year = set(fields[letter].tolist()) - {0}, np.ptp(fields["y"]) == 0
            if letter == "q":  # In Dutch, KW marks a quarter.
                is_typical = seen == {1, 2, 3, 4} and not (is_one_year and "n" not in kinds)
            else:  # A thirteenth month, year after year, is the year's own figure and no week.
                is_typical = len(seen) > 13 - is_one_year
            return 0.9 if is_typical and "Y" in kinds and "month" not in named else 0
    if order == "ymd" and kinds[0] != "Y":
        return 0.45
    return 0.3 if order == "mdy" and re.match(r"\d+\.\d+\.", example) else 1


def _as_numbers(texts: Any) -> Floats:
    is_number = matching(texts, r"^-?\d+([.,]\d+)?([eE]\+?\d\d?)?$")
    plain = pc.replace_substring(pc.if_else(is_number, texts, "nan"), ",", ".")
    return np.asarray(plain.cast(pa.float64()).to_numpy())


def _counted(texts: Any, given: str | None) -> Iterator[Dates]:
    numbers = _as_numbers(texts)
    for name, (least, most, unit) in ({"serial": (10_000, 80_000, DAY)} | EPOCHS).items():
        is_read = (numbers >= (0 if name == given else least)) & (numbers < most)
        if is_read.any():
            grain, epoch = (SECOND, _SERIAL_EPOCH) if name == "serial" else (1_000, 0)
            counts = np.round(np.where(is_read, numbers, 0) * (unit / grain)).astype(np.int64)
            yield Dates(counts * grain + epoch, is_read, name, None if epoch else 0 * counts)
    is_year = (numbers >= 1000) & (numbers < 3000)
    months = (np.where(is_year, numbers, 1970) - 1970) * 12
    for shift in (0, 0.5):  # The start of each month, or its middle.
        nearest = np.round(months - shift)
        if (np.abs(months - shift - nearest)[is_year] < 0.1).all() and (months % 12).any():
            yield Dates(day_in_month(nearest.astype(np.int64), 1) * DAY, is_year, "decimal_year")
