"""Datasets and their editions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from app.errors import NotFound
from app.store.locks import lock_name
from app.store.records import all_of, first_of, one_of
from app.store.tables import datasets, editions, now, pulls, runs


@dataclass(frozen=True, kw_only=True)
class DatasetRecord:
    name: str
    edition_id: int
    series_count: int
    reading: dict[str, Any] | None
    created_at: datetime
    updated_at: datetime

    @property
    def implies_zeros(self) -> bool:
        """Whether a period without a value counts as zero."""
        return self.reading is not None and self.reading["gaps"] == "zero"


def find_dataset(connection: Connection, name: str, *, lock: bool = False) -> DatasetRecord | None:
    query = select(datasets).where(datasets.c.name == name)
    return first_of(connection, DatasetRecord, query.with_for_update() if lock else query)


def get_dataset(connection: Connection, name: str, *, lock: bool = False) -> DatasetRecord:
    if (dataset := find_dataset(connection, name, lock=lock)) is None:
        raise NotFound(f"There is no dataset named {name!r}. GET /v1/datasets lists them.")
    return dataset


def lock_dataset_name(connection: Connection, name: str) -> DatasetRecord | None:
    """Lock a name, and the dataset that has it if there is one."""
    lock_name(connection, datasets, name)
    return find_dataset(connection, name, lock=True)


def datasets_after(connection: Connection, name: str, limit: int) -> list[DatasetRecord]:
    query = select(datasets).where(datasets.c.name > name).order_by(datasets.c.name)
    return all_of(connection, DatasetRecord, query.limit(limit))


def add_dataset(connection: Connection, name: str, **fields: Any) -> DatasetRecord:
    moment = now()
    statement = insert(datasets).values(name=name, created_at=moment, updated_at=moment, **fields)
    return one_of(connection, DatasetRecord, statement.returning(datasets))


def update_dataset(connection: Connection, name: str, **changes: Any) -> DatasetRecord:
    statement = update(datasets).where(datasets.c.name == name).values(updated_at=now(), **changes)
    return one_of(connection, DatasetRecord, statement.returning(datasets))


def remove_dataset(connection: Connection, name: str) -> None:
    connection.execute(delete(pulls).where(pulls.c.dataset == name))
    connection.execute(delete(datasets).where(datasets.c.name == name))
    delete_unused_editions(connection)


def add_edition(connection: Connection) -> int:
    return int(connection.execute(insert(editions).returning(editions.c.id)).scalar_one())


def delete_unused_editions(connection: Connection) -> None:
    in_dataset = exists().where(datasets.c.edition_id == editions.c.id)
    in_run = exists().where(runs.c.edition_id == editions.c.id)
    # One that is locked is being dealt with by another transaction, and waiting could deadlock.
    unused = select(editions.c.id).where(~in_dataset, ~in_run).with_for_update(skip_locked=True)
    connection.execute(delete(editions).where(editions.c.id.in_(unused)))
