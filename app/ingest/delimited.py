"""Text with separators."""

import csv
import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.ingest.grid import Column, Grid, check_size, shown, unreadable
from app.ingest.numbers import looks_like_number
from app.schemas.reading import ReadingOptions
from app.settings import Limits

# A comma comes last, since it also occurs within numbers and names.
SEPARATORS = "\t;|,"
_SAMPLE_LINES = 200


def read_delimited(data: bytes, head: str, options: ReadingOptions, limits: Limits) -> Grid:
    """`data` is UTF-8, and `head` its beginning."""
    lines = re.split(r"[\r\n]+", head, maxsplit=5 * _SAMPLE_LINES)
    lines = [line for line in lines[: 5 * _SAMPLE_LINES] if line.strip()[:1] not in ("", "#")]
    lines = lines[:_SAMPLE_LINES]
    comments = re.match(rb"(?:#.*\n)++", data)
    if comments and comments[0].count(b'"') % 2:  # A lone quote in a comment opens nothing.
        data = comments[0].replace(b'"', b"'") + data[comments.end() :]
    declared = re.match(r'"?sep=([\t!#-~])"?[,;]*[\r\n]', head)
    separator = declared[1] if declared else _separator(lines, options)
    width = max(_widths(lines, separator), default=1) if separator else 1
    if separator == " ":
        data = re.sub(rb"[ \t]++", b"\t", data).replace(b"#\t", b"#")
        data = re.sub(rb"(?m)^\t|\t(?=\r?$)", b"", re.sub(rb"\t(?=\d\d?:\d\d)", b" ", data))
    elif separator and any(f'{separator} "' in line for line in lines):
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"  # So that a quote that is never closed shows itself, even in the last line.
    delimiter = "\t" if separator == " " else separator or "\x1f"
    line_count = max(_count(data, b"\n"), _count(data, b"\r"))
    cells = _parse(data, delimiter, width, line_count, limits)
    if (is_unbalanced := _count(data, b'"') % 2 == 1) or len(cells[0]) != line_count:
        _check_quotes(cells, delimiter, is_unbalanced)
    return Grid("csv", [Column.of_texts("", texts) for texts in cells], separator=separator)


def _count(data: bytes, byte: bytes) -> int:
    """Several times as fast as bytes.count."""
    if byte not in data:
        return 0
    codes, size = np.frombuffer(data, np.uint8), 1 << 18
    pieces = (codes[start : start + size] for start in range(0, len(data), size))
    return sum(int(np.count_nonzero(piece == ord(byte))) for piece in pieces)


def _widths(lines: list[str], separator: str) -> list[int]:
    if separator == " ":
        return [len(re.split(r"\s+(?!\d\d?:\d\d)", line.strip())) for line in lines]
    return [re.sub(r'"[^"]*"', "", line).count(separator) + 1 for line in lines]


def _separator(lines: list[str], options: ReadingOptions) -> str | None:
    """The one that cuts the most lines with figures into the same number of cells."""
    figures = [line for line in lines if re.search(r"\d", line)][-_SAMPLE_LINES // 2 :]
    if _is_one_column(lines, options):
        return None
    for candidates in (SEPARATORS, " "):
        scores = {}
        for separator in candidates:
            counts = Counter(width for width in _widths(figures, separator) if width > 1)
            # Lines may leave out their last cells, so any cut counts for something.
            scores[separator] = max(counts.values(), default=0) + counts.total()
        if (best := max(scores.values())) >= max(len(figures) * 2 / 3, 1):
            return next(name for name, score in scores.items() if score >= 0.8 * best)
    return None


def _is_one_column(lines: list[str], options: ReadingOptions) -> bool:
    """Lines such as 12,5 and 1 200 are one number or two."""
    is_number = [looks_like_number(line.strip()) for line in lines]
    if sum(is_number) < max(len(lines) / 2, 1):
        return False
    first = is_number.index(True)
    if first:
        return not re.search(r"[,;|\t]|^(year|t|time) ", lines[first - 1], re.IGNORECASE)
    if options.decimal:
        return options.decimal == "," or not all("," in line for line in lines)
    if not all("," in line for line in lines):
        return sum(is_number) >= 0.9 * len(lines) and not any(";" in line for line in lines)
    leads = [row[0].strip() for row in csv.reader(lines) if len(row[0]) < 12]
    if all(map(str.isdecimal, leads)) and set(np.diff(list(map(int, leads)))) in ({1}, {-1}):
        return False
    raise unreadable(
        f"The line {shown(lines[0])} can be one number or two. Give `decimal`: ',' for one number "
        "with a decimal comma, '.' for two columns. Or add a header.",
        "decimal",
        "ambiguous_number",
    )


def _parse(data: bytes, delimiter: str, width: int, line_count: int, limits: Limits) -> list[Any]:
    """Every line becomes a row, so that row numbers are those that a spreadsheet shows."""
    while True:
        check_size(line_count, width, limits)
        names = [str(number) for number in range(width)]
        block_size = max(1 << 21, 2_000 * width)
        try:
            batches = pyarrow.csv.open_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=block_size, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=b'"' in data,
                    ignore_empty_lines=False,
                    pad_short_rows=True,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
            return _whole_columns(batches, width)
        except pa.ArrowInvalid as error:
            if not (wider := re.search(r"Expected \d+ columns, got (\d+)", str(error))):
                raise unreadable(
                    "The file cannot be cut into rows. Look for a quote that is never closed."
                ) from error
            width = max(int(wider[1]), width + width // 2 + 1)


def _whole_columns(batches: Any, width: int) -> list[Any]:
    """Each column grows in place. Joining the batches afterwards would take twice the memory."""
    buffers = [(bytearray(4), bytearray()) for _ in range(width)]
    for batch in batches:
        for cells, (offsets, letters) in zip(batch.columns, buffers, strict=True):
            _, own_offsets, own_letters = cells.buffers()
            ends = np.frombuffer(own_offsets, np.int32, len(cells) + 1)
            if len(letters) + int(ends[-1]) >= 2**31:
                raise unreadable("A column holds over 2 GB of text. Send the file in parts.")
            offsets.extend((ends[1:] + len(letters)).data)
            letters.extend(memoryview(own_letters)[: ends[-1]])
    return [
        pa.StringArray.from_buffers(len(offsets) // 4 - 1, *map(pa.py_buffer, (offsets, letters)))
        for offsets, letters in buffers
    ]


def _check_quotes(columns: list[Any], delimiter: str, is_unbalanced: bool) -> None:
    """A stray quote would swallow the rows after it."""
    swallowed = (
        "[\r\n]" if is_unbalanced else rf"([\r\n]\d[^\r\n]*\x{ord(delimiter):02x}-?\d+.*){{2}}"
    )
    for cells in columns:
        if (row := pc.index(pc.match_substring_regex(cells, swallowed), True).as_py()) >= 0:
            raise unreadable(
                f"Row {row + 1} opens a quote that is not closed: {shown(cells[row].as_py())}. "
                "Close it or remove it."
            )
