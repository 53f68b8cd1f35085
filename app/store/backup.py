"""Copying a SQLite database while it is in use. Copying its file would miss the write-ahead log."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from app.errors import InvalidInput
from app.settings import Settings
from app.store.database import database_url


def back_up(settings: Settings, target: Path) -> None:
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        raise InvalidInput("This command is for SQLite. Back PostgreSQL up with pg_dump.")
    source = Path(url.database or "")
    try:
        if not source.is_file():
            raise InvalidInput(f"There is no database at {source}. Check FORECASTD_DATA_DIR.")
        if target.exists():
            raise InvalidInput(f"{target} exists. Name a new file, so that no backup is lost.")
        # It takes its name only once it is whole and on the disk.
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            copy = Path(folder) / "copy"
            copy.touch(mode=0o600)
            with closing(sqlite3.connect(source, timeout=60)) as connection:
                connection.execute("VACUUM INTO ?", [str(copy.resolve())])
            _sync(copy)
            copy.rename(target)
        _sync(target.parent)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InvalidInput(f"The backup to {target} failed: {cause}.") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
