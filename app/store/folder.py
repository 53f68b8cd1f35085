"""The files of a SQLite database: private to their owner, and used by one process."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from app.errors import CannotStart


def make_private(file: Path) -> None:
    """Create the database's folder and file if need be, and shut other users out of them."""
    folder = file.parent
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Never open a file that exists: closing it would drop the locks that SQLite holds on it.
        with suppress(FileExistsError):
            file.touch(mode=0o600, exist_ok=False)
        entries = list(folder.iterdir())
        ours = [entry for entry in entries if entry.name.startswith(file.name)]
        # A folder with other things in it, such as /tmp, is not ours to close.
        for path in [*ours, folder] if ours == entries else ours:
            with suppress(FileNotFoundError):  # SQLite's side files come and go.
                if (status := path.stat()).st_uid == os.geteuid() and status.st_mode & 0o077:
                    path.chmod(status.st_mode & 0o700)
    except OSError as error:
        raise CannotStart(
            f"The database cannot be kept in {folder}: {error.strerror}. "
            "Set FORECASTD_DATA_DIR to a folder that this user may write to."
        ) from error


def claim(file: Path) -> BinaryIO:
    """Be the only process that works on the database, until the returned file is closed."""
    try:
        lock = os.fdopen(os.open(f"{file}.lock", os.O_WRONLY | os.O_CREAT, 0o600), "wb")
    except OSError as error:
        raise CannotStart(f"{file}.lock cannot be written: {error.strerror}.") from error
    try:
        # Unlike flock, this is not inherited by a child, which might outlive us.
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        lock.close()
        raise CannotStart(
            f"Another forecastd is using {file}, and SQLite serves one process. Stop the other, "
            "choose another FORECASTD_DATA_DIR, or share a PostgreSQL in FORECASTD_DATABASE_URL."
        ) from error
    return lock
