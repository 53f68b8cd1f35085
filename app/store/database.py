"""Connections and transactions, the same on SQLite and PostgreSQL."""

import select
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, cast

import structlog
from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from app.errors import CannotStart, Unavailable
from app.settings import Settings
from app.store.folder import make_private
from app.store.postgres import is_postgres, postgres_url
from app.store.sqlite import SqliteConnection

_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITING = (
    # We lock a row and then read, so each statement must see the latest commits.
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    # A machine that freezes or vanishes in a transaction would keep its locks for hours.
    "SET LOCAL idle_in_transaction_session_timeout = '40s'; SET LOCAL tcp_user_timeout = '40s'; "
    "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 3"
)

_log = structlog.get_logger()


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "forecastd.db"))
    with suppress(exc.ArgumentError, ValueError):
        if is_postgres(settings.database_url):
            return postgres_url(settings.database_url)
        url = make_url(settings.database_url)
        if url.drivername == "sqlite" and url.database and url.database != ":memory:":
            return url
    # The value is not repeated, since it may hold a password.
    raise CannotStart(
        "FORECASTD_DATABASE_URL must look like postgresql://user:password@host/database or "
        "sqlite:///file. Leave it unset to use SQLite in the data folder."
    )


class Database:
    """Its connections raise `Unavailable` for every failure that waiting can cure."""

    def __init__(self, settings: Settings) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            self.url,
            pool_size=10,
            max_overflow=30,
            hide_parameters=True,
            isolation_level="AUTOCOMMIT",  # We begin transactions ourselves.
            connect_args={"factory": SqliteConnection} if self.is_sqlite else {},
        )
        # Waiting on a lock is fair and prompt, whereas SQLite's own wait sleeps and retries.
        self._writer: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            make_private(self.file)
            self._writer = threading.Lock()
        else:
            event.listen(self.engine, "checkout", _replace_if_closed)

    @property
    def file(self) -> Path:
        """Where a SQLite database is."""
        return Path(self.url.database or "")

    @contextmanager
    def autocommit(self) -> Iterator[Connection]:
        """A connection for one query, which is spared the round trips of a transaction."""
        with _reporting_outages(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction in which every query sees the database as the first did."""
        with _reporting_outages(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else _BEGIN_READING)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends."""
        with _reporting_outages(), self._writer, self.engine.begin() as connection:
            callbacks: list[Callable[[], None]] = []
            connection.execution_options(after_commit=callbacks)
            # In SQLite, a deferred transaction that reads first can fail when it comes to write.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _BEGIN_WRITING)
            yield connection
        for callback in callbacks:
            callback()

    def release_space(self) -> bool:
        """Shrink a SQLite file by some of what was deleted, and say whether there was any.

        On PostgreSQL, autovacuum frees the space for later rows.
        """
        if not self.is_sqlite:
            return False
        with self.autocommit() as reader:
            if not _driver(reader).has_spare_pages():
                return False
            with self.write() as writer:
                _driver(writer).release_pages()
            _driver(reader).checkpoint()
        return True

    def ping(self) -> None:
        with self.autocommit() as connection:
            connection.exec_driver_sql("SELECT 1")

    def close(self) -> None:
        self.engine.dispose()


def _driver(connection: Connection) -> SqliteConnection:
    return cast(SqliteConnection, connection.connection.driver_connection)


def after_commit(connection: Connection, callback: Callable[[], None]) -> None:
    connection.get_execution_options()["after_commit"].append(callback)


def _replace_if_closed(connection: Any, _record: Any, _proxy: Any) -> None:
    """Between queries, PostgreSQL speaks only to say goodbye. Looking for that saves a ping."""
    socket = select.poll()
    socket.register(connection, select.POLLIN)
    if socket.poll(0):
        raise exc.DisconnectionError


# SQLite reports a full disk in three ways, depending on the file and on whether a quota was hit.
_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")
_PASSING = (
    *("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_READONLY"),
    # PostgreSQL's classes for connections, deadlocks, resources, shutdowns and the system,
    # and what a standby answers to a write during a failover.
    *("08", "40", "53", "57", "58", "25006"),
)


def _error_code(error: exc.DBAPIError) -> str:
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorname", "")
    # A failure to reach the server has no code from it.
    is_unreachable = error.connection_invalidated or (
        isinstance(error, exc.OperationalError) and error.statement is None
    )
    code: str | None = getattr(error.orig, "sqlstate", None)
    return "08" if is_unreachable and code not in _DISK_FULL else code or ""


def refuse_start_if_full(error: BaseException | None) -> None:
    """Say so plainly if a full disk is behind `error`, which the driver calls an I/O error."""
    if isinstance(error, exc.DBAPIError) and _error_code(error) in _DISK_FULL:
        raise CannotStart(
            "The database's disk is full. What was stored before is safe. "
            "Free some space, then start again."
        ) from error


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        message = "Every connection to the database is busy. Try again shortly."
        raise Unavailable(message, code="database_unavailable") from error
    except exc.DBAPIError as error:
        code = _error_code(error)
        if code in _DISK_FULL:
            _log.error("disk_full", cause=code)
            raise Unavailable(
                "The database's disk is full, so this change was not stored. What was stored "
                "before is safe. Free some space, then try again.",
                code="disk_full",
            ) from error
        if code.startswith(_PASSING):
            _log.warning("database_unavailable", cause=code)
            message = "The database is not answering. Try again shortly."
            raise Unavailable(message, code="database_unavailable") from error
        raise
