"""The connections to a SQLite database: ours, and the job engine's."""

import sqlite3
import threading
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

_PRAGMAS = (
    "busy_timeout=60000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=FAST",  # Some builds would rewrite every freed page, through the log.
    "wal_autocheckpoint=512",
    "journal_size_limit=8388608",  # Or the log stays as large as the largest upload.
)
# A result takes 2 to 3 KB, so with the usual 4 KB each would have a page to itself.
PAGE_BYTES = 16_384
_INCREMENTAL = 2
_SPARE_PAGES, _PAGES_A_STEP = 64, 1_024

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

    def has_spare_pages(self) -> bool:
        (free,) = self.execute("PRAGMA freelist_count").fetchone()
        return bool(free > _SPARE_PAGES and _can_shrink(self))

    def release_pages(self) -> None:
        # The driver steps this statement only once, so it frees one page whatever its argument.
        for _ in range(_PAGES_A_STEP):
            self.execute("PRAGMA incremental_vacuum(1)").fetchall()
        self._changes = -1  # SQLite counts only rows, but this commit must take its turn too.

    def checkpoint(self) -> None:
        with _committing:
            self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _can_shrink(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA auto_vacuum").fetchone() == (_INCREMENTAL,))


def set_layout(file: Path) -> None:
    """Rewrite a database once, with our page size and so that it can shrink. It must be closed."""
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        if not _can_shrink(connection):
            connection.executescript(
                f"PRAGMA journal_mode=DELETE; PRAGMA page_size={PAGE_BYTES}; "
                f"PRAGMA auto_vacuum={_INCREMENTAL}; VACUUM; PRAGMA journal_mode=WAL"
            )
