"""Datasets and their editions."""

from typing import Any

from sqlalchemy import Connection, Row, delete, exists, insert, select

from app.errors import NotFound
from app.store.tables import datasets, editions, runs


def find_dataset(connection: Connection, name: str, *, lock: bool = False) -> Row[Any] | None:
    query = select(datasets).where(datasets.c.name == name)
    return connection.execute(query.with_for_update() if lock else query).first()


def get_dataset(connection: Connection, name: str, *, lock: bool = False) -> Row[Any]:
    if (row := find_dataset(connection, name, lock=lock)) is None:
        raise NotFound(f"There is no dataset named {name!r}. GET /v1/datasets lists them.")
    return row


def datasets_after(connection: Connection, name: str, limit: int) -> list[Row[Any]]:
    query = select(datasets).where(datasets.c.name > name).order_by(datasets.c.name)
    return list(connection.execute(query.limit(limit)))


def add_edition(connection: Connection) -> int:
    return int(connection.execute(insert(editions).returning(editions.c.id)).scalar_one())


def delete_unused_editions(connection: Connection) -> None:
    in_dataset = exists().where(datasets.c.edition_id == editions.c.id)
    in_run = exists().where(runs.c.edition_id == editions.c.id)
    # One that is locked is being dealt with by another transaction, and waiting could deadlock.
    unused = select(editions.c.id).where(~in_dataset, ~in_run).with_for_update(skip_locked=True)
    connection.execute(delete(editions).where(editions.c.id.in_(unused)))
