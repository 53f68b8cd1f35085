"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.forecasting.arrays import Flags, Floats
from app.ingest.cells.table import Column, matching
from app.ingest.cells.words import MISSING
from app.schemas.reading import Decimal

UNREADABLE = np.inf
"""Stands for a cell that could not be read. Unlike an empty one, it spoils a sum."""

_GAPS = pa.array(["", *MISSING])
_PIECE, _TO_FLOAT = 1 << 15, pc.CastOptions.unsafe(pa.float64())
_SCALES = {"[kK]": "e3", "M": "e6", "B|bn": "e9", "T": "e12"}

# These patterns are written in what Python's and Arrow's regular expressions have in common.
_UNIT = (
    r"(?:[A-Z]{1,2}\$|[$€£¥₹₩₽₺₪฿₫₱₦¢%‰元円원]|zł|Kč|kr\.?|Ft|Rs\.?|Rp|Fr\.|USD|EUR|GBP|CHF|JPY|CNY|"
    r"INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|TRY|SGD|HKD|AED)"
)
_NUMBER = re.compile(
    rf"^(?P<before>[-+(]? ?(?:{_UNIT} ?)?[-+(]?) ?"
    r"(?P<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)"
    rf"(?P<exponent>[eE][-+]?[0-9]{{1,3}}|{'|'.join(_SCALES)})?"
    rf"(?P<after>(?:[.,]-)?\)? ?(?:{_UNIT})? ?[-)]?)"
    r"(?: [bdefprsu]{1,3}| ?\([eprEPR]\)| ?[*#†]+)?$"
)
_GROUPING: dict[Decimal, str] = {".": "[,' ]", ",": "[.' ]"}
_DIGITS = {
    mark: rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+"
    rf"{group}[0-9]{{3}})(?:[{mark}][0-9]*)?$"
    for mark, group in _GROUPING.items()
}
_EITHER_DIGITS = re.compile("|".join(_DIGITS.values()))
_CLEAR_MARK = re.compile(r"(?m)^-?(?![1-9]\d{0,2}[.,]\d{3}$)\d*[.,]\d+$")  # Unlike that of 1.234.
_SIZE_LABEL = re.compile(rf"\d+({'|'.join(_SCALES)})")  # Such as the term 3M or the seat 12B.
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
    numbers = [text for text in column.sample if looks_like_number(text.lstrip("<>"))]
    return 2 * len(numbers) >= len(column.sample) and not all(map(_SIZE_LABEL.fullmatch, numbers))


def has_fractions(column: Column) -> bool:
    return any(re.search(r"\d[.,](?!0$)\d", text) for text in column.sample)


def has_numbers(columns: Sequence[Column], among: Flags) -> Flags:
    """Which of the rows marked hold a number in one of these columns."""
    found = np.zeros(len(among), bool)
    for column in columns:
        if len(rows := np.flatnonzero(among & ~found & column.filled)):
            found[rows] = matching(_normalised(column.take(rows).cells), _NUMBER.pattern)
    return found


def has_marks(column: Column) -> bool:
    """Whether its texts hold any point or comma."""
    counts = (pc.match_substring(column.cells, mark).true_count for mark in _GROUPING)
    return not column.is_typed and bool(re.search("[.,]", "".join(column.sample)) or any(counts))


def shown_mark(column: Column) -> Decimal | None:
    """The decimal mark under which more of its cells are numbers."""
    sample = "\n".join(column.sample)
    if column.typed is None and ("." in sample) != ("," in sample) and _CLEAR_MARK.search(sample):
        return "." if "." in sample else ","
    point, comma = (np.isfinite(_formatted(column, mark)).sum() for mark in _GROUPING)
    return "." if point > comma else "," if comma > point else None


def read_numbers(column: Column, mark: Decimal) -> Floats:
    """With NaN for a gap, or `UNREADABLE`. Numbers that a program wrote take a quick cast."""
    cells = column.stored if column.is_typed else column.cells
    if mark == "," and not column.is_typed:
        if pc.match_substring(cells, ".").true_count:  # The cast would take it for the mark.
            return _formatted(column, mark)
        cells = pc.replace_substring(cells, ",", ".")
    if (values := _cast(cells)) is None:
        values = _cast(pc.if_else(pc.is_in(pc.ascii_lower(cells), _GAPS), None, cells))
    return _formatted(column, mark) if values is None else values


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


def _formatted(column: Column, mark: Decimal) -> Floats:
    texts = column.distinct
    parts = pc.extract_regex(_normalised(texts), _NUMBER.pattern)
    before, digits, exponent, after = (part.fill_null("") for part in parts.flatten())
    is_bracketed = matching(before, r"\(")
    is_valid = np.asarray(parts.is_valid()) & (is_bracketed == matching(after, r"\)"))
    is_negative = is_bracketed | matching(before, "-") | matching(after, "(^|[^.,])-$")
    is_gap = np.asarray(pc.is_in(pc.utf8_lower(texts), _GAPS)) | matching(texts, "^: [a-z]+$")
    for suffix, power in _SCALES.items():
        exponent = pc.replace_substring_regex(exponent, suffix, power)
    bare = pc.replace_substring_regex(digits, f"[^0-9{mark}]", "")
    bare = pc.binary_join_element_wise(pc.replace_substring(bare, ",", "."), exponent, "")
    fits = is_valid & matching(digits, _DIGITS[mark])
    size = pc.if_else(fits, bare, "inf").cast(pa.float64()).to_numpy()
    values: Floats = np.select([is_gap, is_negative & fits], [np.nan, -size], size)[column.codes]
    if column.typed is not None:
        values[column.typed] = column.cells.filter(column.typed).cast(pa.float64())
    return values
