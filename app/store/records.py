"""From rows to typed records. A record's fields are named as its table's columns are."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection, Executable

Record = TypeVar("Record")


def all_of(
    connection: Connection, record: Callable[..., Record], query: Executable
) -> list[Record]:
    return [record(**row) for row in connection.execute(query).mappings()]


def first_of(
    connection: Connection, record: Callable[..., Record], query: Executable
) -> Record | None:
    row = connection.execute(query).mappings().first()
    return record(**row) if row else None


def one_of(connection: Connection, record: Callable[..., Record], query: Executable) -> Record:
    return record(**connection.execute(query).mappings().one())
