"""Writing many rows. SQLAlchemy would take longer to bind each than the database to store it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, exc

BATCH = 2_000  # Rows in memory at once, and values in one IN: SQLite binds at most 32,766.

Item = TypeVar("Item")
Rows = Iterable[tuple[Any, ...]]


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def insert_rows(connection: Connection, table: Table, names: Sequence[str], rows: Rows) -> None:
    target = "{} ({})".format(table.name, ", ".join(f'"{name}"' for name in names))
    for batch in batches(rows):
        if connection.dialect.name == "postgresql":
            _copy(connection, f"COPY {target} FROM STDIN", batch)
        else:
            marks = ", ".join("?" * len(names))
            connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", batch)


def update_rows(connection: Connection, table: Table, names: Sequence[str], rows: Rows) -> None:
    """Each row holds the columns `names`, and then the primary key."""
    mark = "%s" if connection.dialect.name == "postgresql" else "?"
    changes = ", ".join(f'"{name}" = {mark}' for name in names)
    key = " AND ".join(f'"{column.name}" = {mark}' for column in table.primary_key)
    for batch in batches(rows):
        connection.exec_driver_sql(f"UPDATE {table.name} SET {changes} WHERE {key}", batch)


def _copy(connection: Connection, statement: str, rows: Rows) -> None:
    cursor: Any = connection.connection.cursor()
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        with cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except driver_error as error:  # As SQLAlchemy raises it, so that an outage is told as one.
        is_lost = cursor.connection.closed
        raise exc.DBAPIError(statement, None, error, connection_invalidated=is_lost) from error
