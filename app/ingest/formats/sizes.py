"""Refusing a file that would take too much memory, before it has taken it."""

from app.errors import LimitExceeded
from app.settings import Limits

MAX_COLUMNS = 50_000
# The peaks that were measured in reading CSV of each layout, with and without gaps.
_CELL_BYTES, _ROW_BYTES = 24, 24  # A cell's text, number and place; a row's series and time.
RECORD_BYTES, SORTING_BYTES = 32, 48  # For each record: if they are in order, and if not.
_REPEAT_BYTES = 24  # For each of its numbers, if a record is combined with others.
# What each of these characters stands for.
MARK_BYTES = {b",": _CELL_BYTES, b"\n": _ROW_BYTES + _CELL_BYTES, b"{": 128, b"[": 128}


def check_bytes(size: int, limits: Limits) -> None:
    limits.enforce(
        "max_unpacked_bytes", size, "The file's size in bytes, once unpacked and read,", "file"
    )


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    if columns > MAX_COLUMNS:
        problem = f"The file has {columns:,} columns, over the limit of {MAX_COLUMNS:,}."
        raise LimitExceeded(f"{problem} Put the series below each other.", location="file")
    check_bytes(rows * (_ROW_BYTES + _CELL_BYTES * columns), limits)


def check_repeats_size(records: int, repeats: int, columns: int, limits: Limits) -> None:
    """For `records` with so many `columns` of numbers, of which `repeats` must be combined."""
    kept = records * (SORTING_BYTES + _CELL_BYTES * (columns - 1))
    check_bytes(kept + repeats * _REPEAT_BYTES * (columns + 1), limits)
