"""Refusing a file that would take too much memory, before it has taken it."""

from app.errors import LimitExceeded
from app.settings import Limits

MAX_COLUMNS = 50_000
_CELL_BYTES, _ROW_BYTES = 16, 32  # Text and number; a row's series, time and place in the order.


def check_bytes(size: int, limits: Limits) -> None:
    limits.enforce("max_unpacked_bytes", size, "The file's unpacked size in bytes", "file")


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    if columns > MAX_COLUMNS:
        problem = f"The file has {columns:,} columns, over the limit of {MAX_COLUMNS:,}."
        raise LimitExceeded(
            f"{problem} Put the series below each other, with an id column.", location="file"
        )
    subject = f"The size in bytes of {rows:,} rows by {columns:,} columns"
    limits.enforce(
        "max_unpacked_bytes", rows * (_ROW_BYTES + _CELL_BYTES * columns), subject, "file"
    )
