"""A transaction in someone else's database, within a deadline."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, exc, func, make_url, select

from app.errors import ConnectionFailed
from app.outbound.deadline import Deadline
from app.store.postgres import is_postgres, postgres_url

# A driver's message for a failed connection holds the address, so it is matched and not repeated.
_CAUSES = {
    "password": "it refused the user name or password",
    "pg_hba.conf": "it does not admit this user from this host",
    "does not exist": "its database or role does not exist",
    "resolve host": "its host name could not be resolved",
    "timeout": "it did not answer in time",
    "refused": "nothing listens at its address",
    "unable to open": "its file cannot be opened",
}
_MAX_MESSAGE_LENGTH = 500
_SQLITE_LOCK_MILLISECONDS = 30_000  # SQLite cannot be interrupted while it waits for a lock.


def database_engine(text: str, *, read_only: bool) -> Engine:
    """It keeps no connection, so nothing that a query sets outlasts its transaction."""
    url = postgres_url(text) if is_postgres(text) else make_url(text)
    if "@" in (url.host or ""):
        raise ValueError("part of the password was taken for the host")
    if url.get_backend_name() == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise ValueError("no file")
        file = Path(url.database or "").absolute().as_uri()
        address = f"{file}?mode={'ro' if read_only else 'rwc'}"
        return create_engine("sqlite://", poolclass=NullPool, creator=lambda: _open_sqlite(address))
    return create_engine(url, poolclass=NullPool, hide_parameters=True)


def _open_sqlite(address: str) -> sqlite3.Connection:
    connection = sqlite3.connect(address, uri=True, isolation_level=None)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # This also rules out VACUUM INTO.
    return connection


@contextmanager
def connected(url: str, deadline: Deadline, *, read_only: bool) -> Iterator[Connection]:
    """A connection in a transaction, which is rolled back unless the block commits it."""
    engine = database_engine(url, read_only=read_only)
    try:
        connection = engine.connect()
    except exc.DBAPIError as error:
        raise ConnectionFailed(f"Could not connect to the database: {_cause(error)}.") from None
    try:
        with _interrupted_at(deadline, connection), connection:
            _begin(connection, deadline, read_only=read_only)
            yield connection
    except (exc.DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        deadline.check()
        message = str(getattr(error, "orig", error)).partition("\n")[0][:_MAX_MESSAGE_LENGTH]
        raise ConnectionFailed(f"The database answered: {message.rstrip('.')}.") from None
    finally:
        connection.close()


def _cause(error: exc.DBAPIError) -> str:
    message = str(error.orig).lower()
    causes = (cause for sign, cause in _CAUSES.items() if sign in message)
    return next(causes, f"its driver raised {type(error.orig).__name__}")


def _interrupted_at(deadline: Deadline, connection: Connection) -> AbstractContextManager[None]:
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "postgresql":
        return deadline.guarding(driver.fileno())
    if connection.dialect.name == "sqlite":
        driver.set_progress_handler(lambda: not deadline.seconds_left, 100_000)
    return nullcontext()


def _begin(connection: Connection, deadline: Deadline, *, read_only: bool) -> None:
    # A second over, so that our own deadline is the one that is reported.
    milliseconds = min(math.ceil(1000 * deadline.seconds_left) + 1000, 2**31 - 1)
    if connection.dialect.name == "sqlite":
        wait = min(milliseconds, _SQLITE_LOCK_MILLISECONDS)
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait}")
        connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")
    elif read_only:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    if connection.dialect.name == "postgresql":
        # Closing our socket does not stop the server's work, so it gets the deadline too.
        timeouts = ("statement_timeout", "idle_in_transaction_session_timeout")
        connection.execute(select(*(func.set_config(t, str(milliseconds), True) for t in timeouts)))
