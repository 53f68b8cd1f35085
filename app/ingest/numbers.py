"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series import LARGEST_VALUE
from app.ingest.grid import Column, Journal, as_flags, shown, unreadable
from app.schemas.reading import Decimal

UNREADABLE = np.inf
"""Stands for a cell that could not be read. Unlike an empty one, it spoils a sum."""

_MARKS = (
    "na n/a n.a. n.a nan null none nil missing nd n.d. n/d k.a. #n/a #nv #na <na> \\n x (x) (na)"
)
_SIGNS = ". .. ... .... … - -- --- – — − : ? * ** *** **** ***** /"
MISSING = frozenset([*_MARKS.split(), *_SIGNS.split()])
_USUAL_MISSING = pa.array(["", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", ".", "-", "?"])
_PIECE = 1 << 15
_SENTINELS = (-99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0)

# These patterns are written in what Python's and Arrow's regular expressions have in common.
_UNIT = (
    r"(?:[A-Z]{1,2}\$|[$€£¥₹₩₽₺₪฿₫₱₦¢%‰元円원]|zł|Kč|kr\.?|Ft|Rs\.?|Rp|Fr\.|USD|EUR|GBP|CHF|JPY|CNY|"
    r"INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|TRY|SGD|HKD|AED)"
)
_NUMBER = (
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
_LOOKALIKES = {"−": "-", "–": "-", "’": "'"}
_number, _either = re.compile(_NUMBER), re.compile("|".join(_DIGITS.values()))
# A number that only this mark can read.
_ONLY = {
    mark: re.compile(rf"-?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)\d*[{mark}]\d+$") for mark in _GROUPING
}


def looks_like_number(text: str) -> bool:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(str.maketrans(_LOOKALIKES))
    parts = _number.match(text) if len(text) < 400 else None
    return bool(parts and _either.match(parts["digits"]))


def is_numeric(column: Column) -> bool:
    """Whether at least half of what the column holds, apart from gaps, is numbers."""
    texts = [text for text in column.sample(40) if text.lower() not in MISSING]
    if not texts and len(column.cells) > 40:
        texts = [text for text in column.encoded[1][:99].to_pylist() if text.lower() not in MISSING]
    # A bound such as <1 cannot be read, but it shows what the column is for.
    numbers = sum(looks_like_number(text.lstrip("<>")) for text in texts)
    return 2 * numbers >= max(sum(map(bool, texts)), 1)


def holds_number(column: Column) -> Flags:
    texts = _normalised(column.cells)
    return as_flags(pc.match_substring_regex(texts, _NUMBER))


@dataclass
class _Readings:
    """A column under each decimal mark."""

    column: Column
    values: dict[Decimal, Floats]
    shows: Decimal | None = None  # The mark that its own cells speak for.
    doubtful: int | None = None  # A cell that each mark reads as another number.


def read_numbers(
    columns: Sequence[Column],
    rows: Integers,
    journal: Journal,
    *,
    given: Decimal | None,
    usual: Decimal | None,
    separator: str | None,
) -> tuple[list[Floats], Decimal | None]:
    """The columns' numbers, with NaN for a gap or `UNREADABLE`, and the file's decimal mark."""
    marks = [given] if given else list(_GROUPING)
    both = [_plain(column, marks) or _formatted(column) for column in columns]
    shown_marks = {item.shows for item in both if item.shows}
    mark = given or (shown_marks.pop() if len(shown_marks) == 1 else usual)
    numbers = []
    for item in both:
        own = given or item.shows or mark
        if own is None and item.doubtful is not None:
            own = mark = _settle(item, item.doubtful, rows, separator, journal)
        numbers.append(_with_gaps_reported(item.column, item.values[own or "."], rows, journal))
    return numbers, mark


def _plain(column: Column, marks: Sequence[Decimal]) -> _Readings | None:
    """The quick way, for numbers that a program wrote: with one of these marks and nothing else."""
    cells, sample, typed = column.cells, column.sample(20), column.typed
    shows = next((mark for mark in marks if any(map(_ONLY[mark].match, sample))), None)
    is_typed = typed is not None and (typed | ~column.filled).all()
    if not is_typed:
        # The cast refuses a comma, but would take a thousands point for a decimal one.
        if shows != "." and pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".") if shows == "," else cells
    values = _cast(cells)
    if values is None:
        values = _cast(pc.if_else(pc.is_in(cells, _USUAL_MISSING), None, cells))
    if values is None:
        return None
    return _Readings(column, {".": values, ",": values}, None if is_typed else shows)


def _cast(cells: Any) -> Floats | None:
    """In pieces, since a cast goes on, slowly, after a cell that fails."""
    values = np.empty(len(cells))
    try:
        for start in range(0, len(cells), _PIECE):
            piece = cells[start : start + _PIECE].cast(pa.float64())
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


def _formatted(column: Column) -> _Readings:
    codes, texts = column.encoded
    parts = pc.extract_regex(_normalised(texts), _NUMBER)
    before, digits, exponent, after = (part.fill_null("") for part in parts.flatten())

    def has(cells: Any, pattern: str) -> Flags:
        return as_flags(pc.match_substring_regex(cells, pattern))

    is_bracketed = has(before, r"\(")
    is_valid = as_flags(parts.is_valid()) & (is_bracketed == has(after, r"\)"))
    is_negative = is_bracketed | has(before, "-") | has(after, "(^|[^.,])-$")
    is_gap = as_flags(pc.is_in(pc.utf8_lower(texts), pa.array(["", *MISSING])))
    is_gap |= has(texts, "^: [a-z]+$")
    values: dict[Decimal, Floats] = {}
    for mark, pattern in _DIGITS.items():
        bare = pc.replace_substring_regex(digits, f"[^0-9{mark}]", "")
        bare = pc.binary_join_element_wise(pc.replace_substring(bare, ",", "."), exponent, "")
        fits = is_valid & has(digits, pattern)
        size = pc.if_else(fits, bare, "inf").cast(pa.float64()).to_numpy()
        values[mark] = np.where(is_gap, np.nan, np.where(is_negative & fits, -size, size))[codes]
        if column.typed is not None:
            values[mark][column.typed] = column.cells.filter(column.typed).cast(pa.float64())
    point, comma = np.isfinite(values["."]), np.isfinite(values[","])
    lead = int(point.sum() - comma.sum())
    doubtful = np.flatnonzero(point & comma & (values["."] != values[","]))
    shows: Decimal | None = "." if lead > 0 else "," if lead < 0 else None
    return _Readings(column, values, shows, int(doubtful[0]) if len(doubtful) else None)


def _settle(
    item: _Readings, cell: int, rows: Integers, separator: str | None, journal: Journal
) -> Decimal:
    """The mark of a column in which every separator is followed by three digits."""
    text, name = item.column.text(cell), item.column.name
    as_thousands: Decimal = "," if "." in text else "."
    point, comma = item.values["."], item.values[","]
    is_read = np.isfinite(point) & np.isfinite(comma)
    whole = np.abs(point[is_read & (point == comma) & (point != 0)])
    large = np.abs(item.values[as_thousands][is_read & (point != comma)])
    # Among numbers such as 950, a 1.020 is far more likely a thousand than one.
    fits_as_thousands = len(whole) > 0 and np.median(large) < 30 * np.median(whole)
    mark: Decimal | None = None
    if fits_as_thousands:
        mark = None if separator == as_thousands == "," else as_thousands
    elif separator == "," or ("." in text and separator != ";"):
        mark = "."
    if mark is None:
        raise unreadable(
            f"{shown(text)} in row {rows[cell]}, column {name!r}, is {point[cell]:g} with a "
            f"decimal point and {comma[cell]:g} with a decimal comma, and no other number settles "
            "it. Give `decimal`: '.' or ','.",
            "decimal",
            "ambiguous_number",
        )
    message = f"{shown(text)} was read as {item.values[mark][cell]:g}. If not, give `decimal`."
    journal.repair("decimal_assumed", message, rows[cell], name)
    return mark


def _with_gaps_reported(column: Column, values: Floats, rows: Integers, journal: Journal) -> Floats:
    values[(values > LARGEST_VALUE) | (values < -LARGEST_VALUE)] = UNREADABLE
    lowest = np.fmin.reduce(values)
    if lowest in _SENTINELS:
        # Instruments write -999 for a gap. Among other numbers of that size it is a number.
        others = values[np.isfinite(values) & (values != lowest)]
        stands_out = np.abs(others).max(initial=0) < -lowest / 2
        if stands_out or ((values == lowest).sum() > 1 and not (others < 0).any()):
            values[values == lowest] = np.nan
    for index in journal.listed(np.flatnonzero(values == UNREADABLE)):
        message = (
            f"{shown(column.text(index))} in row {rows[index]}, column {column.name!r}, is not a "
            "number, so it is a gap."
        )
        journal.repair("unreadable_cell", message, rows[index], column.name)
    if len(marked := np.flatnonzero(np.isnan(values) & column.filled)):
        marks = ", ".join(map(shown, column.cells.take(marked).unique()[:5].to_pylist()))
        message = (
            f"{marks} in column {column.name!r} marks a missing value, {len(marked):,} in all."
        )
        journal.repair("missing_mark", message, rows[marked[0]], column.name)
    return values
