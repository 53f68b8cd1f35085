"""Refusing a file that would take too much memory, before it has taken it."""

from app.errors import LimitExceeded
from app.settings import Limits

MAX_COLUMNS = 50_000
_CELL_BYTES, _ROW_BYTES = 16, 48  # Text and number; a row's series, time and place in the order.
MARK_BYTES = {b",": _CELL_BYTES, b"\n": _ROW_BYTES, b"{": 128, b"[": 128}  # What each stands for.


def check_bytes(size: int, limits: Limits) -> None:
    limits.enforce(
        "max_unpacked_bytes", size, "The file's size in bytes, once unpacked and read,", "file"
    )


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    if columns > MAX_COLUMNS:
        problem = f"The file has {columns:,} columns, over the limit of {MAX_COLUMNS:,}."
        raise LimitExceeded(f"{problem} Put the series below each other.", location="file")
    check_bytes(rows * (_ROW_BYTES + _CELL_BYTES * columns), limits)
