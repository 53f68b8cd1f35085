"""One file being read: what was asked, and the report of what has been decided so far."""

from dataclasses import dataclass, field

import numpy as np

from app.errors import LimitExceeded
from app.forecasting.arrays import Flags, Integers
from app.ingest.table import Table, as_label
from app.schemas.reading import Reading, ReadingOptions, Repair, SkippedRow
from app.settings import Limits

MAX_COLUMNS, MAX_LISTED = 50_000, 1_000


@dataclass
class Task:
    options: ReadingOptions
    limits: Limits
    first: Reading | None = None  # That of the dataset's first file, if this is a later one.
    reading: Reading = field(default_factory=Reading)

    def check_bytes(self, size: int, subject: str = "The file's unpacked size in bytes") -> None:
        self.limits.enforce("max_unpacked_bytes", size, subject, "file")

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise LimitExceeded(
                f"The file has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Put the "
                "series below each other, with an id column.",
                location="file",
            )
        subject = f"The size in bytes of {rows:,} rows by {columns:,} columns"
        self.check_bytes(8 * rows * columns, subject)

    def repair(
        self, code: str, message: str, row: int | None = None, column: str | None = None
    ) -> None:
        self.reading.repair_count += 1
        if len(self.reading.repairs) < MAX_LISTED:
            self.reading.repairs.append(Repair(code=code, message=message, row=row, column=column))

    def to_list(self, needs_repair: Flags) -> Integers:
        """The indices of as many repairs as there is room for. The rest are counted here."""
        indices, room = np.flatnonzero(needs_repair), MAX_LISTED - len(self.reading.repairs)
        self.reading.repair_count += max(len(indices) - room, 0)
        return indices[:room]

    def skip(self, table: Table, is_skipped: Flags, reason: str) -> None:
        indices, listed = np.flatnonzero(is_skipped), self.reading.skipped_rows
        self.reading.skipped_row_count += len(indices)
        for index in indices[: MAX_LISTED - len(listed)]:
            text = as_label(table.line(index)[:200])
            why = reason if text else "It is empty."
            listed.append(SkippedRow(row=table.rows[index], reason=why, text=text))
