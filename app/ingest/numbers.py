"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.series import LARGEST_VALUE
from app.ingest.table import Column, matching, shown, unreadable
from app.ingest.task import Task
from app.ingest.words import MISSING
from app.schemas.reading import Decimal

UNREADABLE = np.inf
"""Stands for a cell that could not be read. Unlike an empty one, it spoils a sum."""

_GAPS = pa.array(["", *MISSING])
_PIECE, _TO_FLOAT = 1 << 15, pc.CastOptions.unsafe(pa.float64())
_SENTINELS = (-99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0)

# These patterns are written in what Python's and Arrow's regular expressions have in common.
_UNIT = (
    r"(?:[A-Z]{1,2}\$|[$€£¥₹₩₽₺₪฿₫₱₦¢%‰元円원]|zł|Kč|kr\.?|Ft|Rs\.?|Rp|Fr\.|USD|EUR|GBP|CHF|JPY|CNY|"
    r"INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|TRY|SGD|HKD|AED)"
)
_NUMBER = re.compile(
    rf"^(?P<before>[-+(]? ?(?:{_UNIT} ?)?[-+(]?) ?"
    r"(?P<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<after>(?:[.,]-)?\)? ?(?:{_UNIT})? ?[-)]?)(?: [bdefprsu]{{1,3}}| ?\([eprEPR]\)| ?\*+)?$"
)
_GROUPING: dict[Decimal, str] = {".": "[,' ]", ",": "[.' ]"}
_DIGITS = {
    mark: rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+"
    rf"{group}[0-9]{{3}})(?:[{mark}][0-9]*)?$"
    for mark, group in _GROUPING.items()
}
_EITHER_DIGITS = re.compile("|".join(_DIGITS.values()))
_CLEAR_MARK = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)\d*([.,])\d+$")  # Unlike that of 1.234.
_BARE_LINES = re.compile(r"(?:-?[0-9]+(?:\.[0-9]+)?\n)+")
_LOOKALIKES = {"−": "-", "–": "-", "’": "'"}


def looks_like_number(text: str) -> bool:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(str.maketrans(_LOOKALIKES))
    parts = _NUMBER.match(text) if len(text) < 400 else None
    return bool(parts and _EITHER_DIGITS.match(parts["digits"]))


def is_numeric(column: Column) -> bool:
    """Whether at least half of what the column holds, apart from gaps, is numbers."""
    if _BARE_LINES.fullmatch("\n".join(column.sample) + "\n"):
        return True
    # A bound such as <1 cannot be read, but it shows what the column is for.
    numbers = sum(looks_like_number(text.lstrip("<>")) for text in column.sample)
    return 2 * numbers >= max(len(column.sample), 1)


def has_fractions(column: Column) -> bool:
    return any(re.search(r"\d[.,](?!0$)\d", text) for text in column.sample)


def has_numbers(columns: Sequence[Column], among: Flags) -> Flags:
    """Which of the rows marked hold a number in one of these columns."""
    found = np.zeros(len(among), bool)
    for column in columns:
        if len(rows := np.flatnonzero(among & ~found & column.filled)):
            found[rows] = matching(_normalised(column.take(rows).cells), _NUMBER.pattern)
    return found


class _Parsed(NamedTuple):
    """A column under each decimal mark."""

    values: dict[Decimal, Floats]
    shows: Decimal | None = None  # The mark that its own cells speak for.


def read_numbers(columns: Sequence[Column], rows: Integers, task: Task) -> list[Floats]:
    """With NaN for a gap, or `UNREADABLE`. The other columns settle a mark that is in doubt."""
    given, usual = task.options.decimal, task.first.decimal if task.first else None
    parsed = [_plain(column, given) or _formatted(column) for column in columns]
    marks = {item.shows for item in parsed if item.shows}
    mark = given or (marks.pop() if len(marks) == 1 else usual)
    numbers = []
    for column, item in zip(columns, parsed, strict=True):
        if not (item.shows or mark) and item.values["."] is not item.values[","]:
            mark = _settle(column, item, rows, task)
        numbers.append(item.values[given or item.shows or mark or "."])
        _report_gaps(column, numbers[-1], rows, task)
    task.reading.decimal = mark
    return numbers


def _plain(column: Column, given: Decimal | None) -> _Parsed | None:
    """The quick way, for numbers that a program wrote: with a decimal mark and nothing else."""
    cells, shows = column.stored, None
    if column.typed is None or not (column.typed | ~column.filled).all():
        cells = column.cells
        clear = next(filter(None, map(_CLEAR_MARK.match, column.sample)), None)
        shows = next((m for m in _GROUPING if clear and m == clear[1] == (given or m)), None)
        # The cast refuses a comma, but would take a thousands point for a decimal one.
        if shows != "." and pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".") if shows == "," else cells
    if (values := _cast(cells)) is None:
        values = _cast(pc.if_else(pc.is_in(pc.ascii_lower(cells), _GAPS), None, cells))
    return None if values is None else _Parsed({".": values, ",": values}, shows)


def _cast(cells: Any) -> Floats | None:
    """In pieces, since a cast goes on, slowly, after a cell that fails."""
    values = np.empty(len(cells))
    try:
        for start in range(0, len(cells), _PIECE):
            piece = cells[start : start + _PIECE].cast(options=_TO_FLOAT)
            values[start : start + _PIECE] = piece.to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values


def _normalised(texts: Any) -> Any:
    if pc.string_is_ascii(texts).false_count:
        texts = pc.utf8_normalize(texts, "NFKC")
        for lookalike, plain in _LOOKALIKES.items():
            texts = pc.replace_substring(texts, lookalike, plain)
    return texts


def _formatted(column: Column) -> _Parsed:
    texts = column.distinct
    parts = pc.extract_regex(_normalised(texts), _NUMBER.pattern)
    before, digits, exponent, after = (part.fill_null("") for part in parts.flatten())
    is_bracketed = matching(before, r"\(")
    is_valid = np.asarray(parts.is_valid()) & (is_bracketed == matching(after, r"\)"))
    is_negative = is_bracketed | matching(before, "-") | matching(after, "(^|[^.,])-$")
    is_gap = np.asarray(pc.is_in(pc.utf8_lower(texts), _GAPS)) | matching(texts, "^: [a-z]+$")
    values: dict[Decimal, Floats] = {}
    for mark, pattern in _DIGITS.items():
        bare = pc.replace_substring_regex(digits, f"[^0-9{mark}]", "")
        bare = pc.binary_join_element_wise(pc.replace_substring(bare, ",", "."), exponent, "")
        fits = is_valid & matching(digits, pattern)
        size = pc.if_else(fits, bare, "inf").cast(pa.float64()).to_numpy()
        signed = np.where(is_negative & fits, -size, size)
        values[mark] = np.where(is_gap, np.nan, signed)[column.codes]
        if column.typed is not None:
            values[mark][column.typed] = column.cells.filter(column.typed).cast(pa.float64())
    lead = int(np.isfinite(values["."]).sum() - np.isfinite(values[","]).sum())
    return _Parsed(values, "." if lead > 0 else "," if lead < 0 else None)


def _settle(column: Column, item: _Parsed, rows: Integers, task: Task) -> Decimal | None:
    """The mark of a column in which any separator is followed by three digits."""
    point, comma = item.values["."], item.values[","]
    is_read = np.isfinite(point) & np.isfinite(comma)
    if not (is_doubtful := is_read & (point != comma))[cell := int(is_doubtful.argmax())]:
        return None
    text, separator = column.text(cell), task.reading.separator
    as_thousands: Decimal = "," if "." in text else "."
    whole = np.abs(point[is_read & (point == comma) & (point != 0)])
    large = np.abs(item.values[as_thousands][is_doubtful])
    mark: Decimal | None = None
    # Among numbers such as 950, a 1.020 is far more likely a thousand than one.
    if len(whole) and np.median(large) < 30 * np.median(whole):
        mark = None if separator == as_thousands == "," else as_thousands
    elif separator == "," or ("." in text and separator != ";"):
        mark = "."
    if mark is None:
        raise unreadable(
            f"{shown(text)} in row {rows[cell]}, column {column.name!r}, is {point[cell]:g} with a "
            f"decimal point and {comma[cell]:g} with a decimal comma, and no other number settles "
            "it. Give `decimal`: '.' or ','.",
            "decimal",
            "ambiguous_number",
        )
    message = f"{shown(text)} was read as {item.values[mark][cell]:g}. If not, give `decimal`."
    task.repair("decimal_assumed", message, rows[cell], column.name)
    return mark


def _report_gaps(column: Column, values: Floats, rows: Integers, task: Task) -> None:
    """Numbers that are too large, or that stand for a gap, are changed in place."""
    if max(_SENTINELS) < values.min() and values.max() <= LARGEST_VALUE:
        return
    values[(values > LARGEST_VALUE) | (values < -LARGEST_VALUE)] = UNREADABLE
    if (lowest := np.fmin.reduce(values)) in _SENTINELS:
        # Instruments write -999 for a gap. Among other numbers of that size it is a number.
        others = values[np.isfinite(values) & (values != lowest)]
        stands_out = np.abs(others).max(initial=0) < -lowest / 2
        if stands_out or ((values == lowest).sum() > 1 and not (others < 0).any()):
            values[values == lowest] = np.nan
    for index in task.to_list(values == UNREADABLE):
        cell = f"{shown(column.text(index))} in row {rows[index]}, column {column.name!r},"
        message = f"{cell} is not a number, so it is a gap."
        task.repair("unreadable_cell", message, rows[index], column.name)
    if len(gaps := np.flatnonzero(np.isnan(values) & column.filled)):
        marks = ", ".join(map(shown, column.take(gaps).distinct[:5].to_pylist()))
        message = f"{marks} in column {column.name!r} marks a missing value, {len(gaps):,} in all."
        task.repair("missing_mark", message, rows[gaps[0]], column.name)
