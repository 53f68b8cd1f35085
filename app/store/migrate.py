"""Bringing a database up to this version's tables."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from app.errors import CannotStart, Unavailable
from app.store.database import Database, refuse_start_if_full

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


def _upgrade(database: Database) -> None:
    with database.write() as connection:
        if not database.is_sqlite:
            _check_encoding(connection)
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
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
