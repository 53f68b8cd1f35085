"""The connections to a SQLite database: ours, and the job engine's."""

import sqlite3
import threading
from contextlib import nullcontext
from typing import Any

_PRAGMAS = (
    "busy_timeout=60000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=FAST",  # Some builds would rewrite every freed page, through the log.
    "journal_size_limit=67108864",  # Or the log stays as large as the largest upload.
)
_committing = threading.Lock()


class SqliteConnection(sqlite3.Connection):
    """Commits take turns, with the checkpoint that may end each.

    Before SQLite 3.51.3, two checkpoints and a commit that overlap can corrupt the database: the
    "WAL-reset bug". Python uses the system's SQLite, which is often older.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._changes = 0
        for pragma in _PRAGMAS:
            self.execute(f"PRAGMA {pragma}")

    def commit(self) -> None:
        before, self._changes = self._changes, self.total_changes
        with _committing if self._changes != before else nullcontext():  # A reader never waits.
            super().commit()
