"""Text with separators."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from app.ingest.cells.numbers import looks_like_number
from app.ingest.cells.table import shown, unreadable
from app.ingest.formats.sizes import check_shape
from app.schemas.reading import Decimal, ReadingOptions
from app.settings import Limits

_SEPARATORS = "\t;|,"  # A comma comes last, since it also occurs within numbers and names.
_SPACES = r"(?:(?<=[^\s#])|(?<=\d#))[ \t]++(?!\d\d?:\d\d|\s|$)"  # Not that before a time.
_SAMPLE_LINES = 200
# The parser reserves a whole block's size for each column, and gives most of it back. glibc cannot
# use such holes again, so a wide file would take gigabytes of address space.
_HAS_MIMALLOC = "mimalloc" in pa.supported_memory_backends()
_PARSING_POOL = pa.mimalloc_memory_pool() if _HAS_MIMALLOC else pa.default_memory_pool()


def split_delimited(
    data: bytes, head: str, options: ReadingOptions, limits: Limits
) -> tuple[list[Any], str | None]:
    """Each column's texts, and the separator. Every line becomes a row, as in a spreadsheet.

    `data` is UTF-8, and `head` its beginning.
    """
    lines = [line.strip(" \ufeff") for line in re.split(r"[\r\n]+", head, maxsplit=1_000)[:1_000]]
    lines = [line for line in lines if line.strip()[:1] not in ("", "#")][:_SAMPLE_LINES]
    declared = re.match(r'"?sep=([\t!#-~])"?[,;]*[\r\n]', head)
    separator = declared[1] if declared else _separator(lines, options.decimal)
    comments = re.match(rb"(?:#.*\n)++", data)
    if comments and comments[0].count(b'"') % 2:  # A lone quote in a comment opens nothing.
        data = comments[0].replace(b'"', b"'") + data[comments.end() :]
    width = max(_widths(lines, separator), default=1) if separator else 1
    line_count = _line_count(data)
    check_shape(line_count, width, limits)
    if separator == " ":
        data = re.sub(_SPACES.encode(), b"\x1f", data)
    elif separator and any(re.search(f'{re.escape(separator)} +"', line) for line in lines):
        data = re.sub(f'(?<={re.escape(separator)}) +"'.encode(), b'"', data)
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"  # So that a quote that is never closed shows itself, even in the last line.
        line_count = _line_count(data)
    delimiter = separator if separator and separator != " " else "\x1f"
    return _parse(data, delimiter, line_count, width, limits), separator


def _line_count(data: bytes) -> int:
    return max((data.count(end) for end in b"\r\n" if end in data), default=0)


def _widths(lines: list[str], separator: str) -> list[int]:
    if separator == " ":
        return [len(re.split(_SPACES, line)) for line in lines]
    return [re.sub(r'"[^"]*"', "", line).count(separator) + 1 for line in lines]


def _separator(lines: list[str], decimal: Decimal | None) -> str | None:
    """The one that cuts the most lines with figures into the same number of cells."""
    figures = [line for line in lines if re.search(r"\d", line)][-_SAMPLE_LINES // 2 :]
    for candidates in () if _is_one_column(lines, decimal) else (_SEPARATORS, " "):
        scores = {}
        for separator in candidates:
            counts = Counter(width for width in _widths(figures, separator) if width > 1)
            # Lines may leave out their last cells, so any cut counts for something.
            scores[separator] = max(counts.values(), default=0) + counts.total()
        if (best := max(scores.values())) >= max(len(figures) * 2 / 3, 1):
            return next(name for name, score in scores.items() if score >= 0.8 * best)
    return None


def _is_one_column(lines: list[str], decimal: Decimal | None) -> bool:
    """Lines such as 12,5 and 1 200 are one number or two."""
    is_number = [looks_like_number(line.strip()) for line in lines]
    if sum(is_number) < max(len(lines) / 2, 1) or lines[0] == ",0":  # pandas' header of a Series.
        return False
    if first := is_number.index(True):
        return not re.search(r"(?i)[,;|\t]|^(year|t|time) ", lines[first - 1])
    if not all("," in line for line in lines):
        is_clear = sum(is_number) >= 0.9 * len(lines) and not any(";" in line for line in lines)
        return is_clear or bool(decimal)
    if decimal:
        return decimal == ","
    leads = [int(lead[0]) for line in lines if (lead := re.match(r"\d{1,11}(?=,)", line))]
    if len(leads) == len(lines) and set(np.diff(leads)) in ({1}, {-1}):
        return False
    raise unreadable(
        f"The line {shown(lines[0])} can be one number or two. Give `decimal`: ',' for one number "
        "with a decimal comma, '.' for two columns. Or add a header.",
        code="ambiguous_number",
    )


def _parse(data: bytes, delimiter: str, line_count: int, width: int, limits: Limits) -> list[Any]:
    check_shape(line_count, width, limits)
    names = [str(number) for number in range(width)]
    block_size = max(1 << 21, 2_000 * width)
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                pad_short_rows=True,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            memory_pool=_PARSING_POOL,
        )
        if len(table) != line_count or data.rfind(b'"') > data.rfind(b"\n", 0, -1):
            _check_quotes(table, delimiter, is_unbalanced=data.count(b'"') % 2 == 1)
        return list(table.columns)
    except pa.ArrowInvalid as error:
        if not (wider := re.search(r"Expected \d+ columns, got (\d+)", str(error))):
            message = "The file cannot be cut into rows. Look for a quote that is never closed."
            raise unreadable(message) from error
    return _parse(data, delimiter, line_count, max(int(wider[1]), width + width // 2 + 1), limits)


def _check_quotes(table: Any, delimiter: str, *, is_unbalanced: bool) -> None:
    """A stray quote would swallow the rows after it, or the last line's end."""
    rows_within = rf"([\r\n]\d[^\r\n]*\x{ord(delimiter):02x}-?\d+.*){{2}}"
    for cells in table.columns:
        is_open = pc.match_substring_regex(cells, "[\r\n]" if is_unbalanced else rows_within)
        if (row := pc.index(is_open, True).as_py()) >= 0:
            problem = f"Row {row + 1} opens a quote that is not closed"
            raise unreadable(f"{problem}: {shown(cells[row].as_py())}. Close it or remove it.")
