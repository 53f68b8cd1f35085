"""What one step of the reader repaired or skipped. No decision depends on it."""

from dataclasses import dataclass, field

import numpy as np

from app.forecasting.arrays import Flags, Integers
from app.ingest.cells.table import Table, as_label
from app.schemas.reading import MAX_LISTED, Repair, SkippedRow


@dataclass
class Notes:
    repairs: list[Repair] = field(default_factory=list)
    repair_count: int = 0
    skipped_rows: list[SkippedRow] = field(default_factory=list)
    skipped_row_count: int = 0

    def repair(
        self, code: str, text: str, row: int | None = None, column: str | None = None
    ) -> None:
        self.repair_count += 1
        if len(self.repairs) < MAX_LISTED:
            self.repairs.append(Repair(code=code, message=text, row=row, column=column))

    def to_list(self, needs_repair: Flags) -> Integers:
        """The indices of as many repairs as there is room for. The rest are counted here."""
        indices, room = np.flatnonzero(needs_repair), MAX_LISTED - len(self.repairs)
        self.repair_count += max(len(indices) - room, 0)
        return indices[:room]

    def skip(self, table: Table, is_skipped: Flags, reason: str) -> None:
        indices = np.flatnonzero(is_skipped)
        self.skipped_row_count += len(indices)
        for index in indices[: MAX_LISTED - len(self.skipped_rows)]:
            text = as_label(table.line(index)[:200])
            why = reason if text else "It is empty."
            self.skipped_rows.append(SkippedRow(row=table.rows[index], reason=why, text=text))
