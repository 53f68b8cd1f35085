"""Connections and transactions, the same on SQLite and PostgreSQL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url

from app.settings import Settings

SQLITE_PRAGMAS = ("busy_timeout=60000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON")


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "forecastd.db"))
    url = make_url(settings.database_url)
    return (
        url.set(drivername="postgresql+psycopg") if url.drivername.startswith("postgres") else url
    )


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if settings.database_url is None:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = create_engine(
            self.url,
            pool_size=10,
            max_overflow=30,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
        )
        # Waiting on a lock is fair and prompt, whereas SQLite's own wait sleeps and retries.
        self._writer: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._writer = threading.Lock()
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees what was committed before it."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends."""
        with self._writer, self.engine.begin() as connection:
            callbacks = connection.info["after_commit"] = []
            if self.is_sqlite:
                # A deferred transaction that reads first can fail at once when it comes to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        for callback in callbacks:
            callback()

    def close(self) -> None:
        self.engine.dispose()


def after_commit(connection: Connection, callback: Callable[[], None]) -> None:
    connection.info["after_commit"].append(callback)


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # We begin transactions ourselves.
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
