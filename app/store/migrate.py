"""Bringing a database up to this version's tables."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from app.errors import CannotStart, Unavailable
from app.store.database import Database, refuse_start_if_full
from app.store.sqlite import set_layout

MIGRATIONS = Path(__file__).parents[2] / "migrations"
_LOCK = 0x666F7265  # Any number that all processes agree on.


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    try:
        _upgrade(database)
    except (Unavailable, DBAPIError) as error:
        refuse_start_if_full(error.__cause__)
        # Callers are not told the driver's words, but whoever starts the service needs them.
        cause = str(error.__cause__).partition("\n")[0]
        setting = "FORECASTD_DATA_DIR" if database.is_sqlite else "FORECASTD_DATABASE_URL"
        raise CannotStart(f"The database cannot be opened: {cause}. Check {setting}.") from error
    if database.is_sqlite:
        database.close()
        try:
            set_layout(database.file)
        except sqlite3.OperationalError as error:  # It works as it is. The next start tries again.
            structlog.get_logger().warning("database_not_compacted", cause=error.sqlite_errorname)


@contextmanager
def migrating(database: Database) -> Iterator[Connection]:
    """A transaction during which no other process migrates.

    The lock ends with the transaction, so it works behind a pooler. DBOS builds indexes
    concurrently, which waits for every open snapshot. So we neither wait inside a statement nor
    bind a parameter, since either keeps one open.
    """
    lock = f"SELECT pg_try_advisory_xact_lock({_LOCK})"
    while True:
        with database.write() as connection:
            if database.is_sqlite or connection.exec_driver_sql(lock).scalar():
                yield connection
                return
        time.sleep(0.1)


def _upgrade(database: Database) -> None:
    with migrating(database) as connection:
        if not database.is_sqlite:
            _check_encoding(connection)
        config = alembic_config(connection)
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise CannotStart(
                f"The database is at revision {current}, which a newer forecastd wrote. "
                "Upgrade forecastd, or restore a backup from before the upgrade."
            )
        command.upgrade(config, "head")


def _check_encoding(connection: Connection) -> None:
    """An id is any text, which no other encoding can hold."""
    if (encoding := connection.scalar(select(func.getdatabaseencoding()))) != "UTF8":
        raise CannotStart(
            f"The database's encoding is {encoding}, and must be UTF8. Create one with "
            "`createdb --encoding=UTF8 --template=template0`."
        )
