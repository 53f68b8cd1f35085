"""Tables in which a model has at most one row, such as its schedule or its webhook."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from sqlalchemy import Connection, Select, Table, delete, insert, select, update

from app.errors import NotFound
from app.store.models import ModelRecord
from app.store.records import Record, all_of, first_of
from app.store.tables import models


@dataclass(frozen=True)
class Attachments(Generic[Record]):
    """`record` takes the table's columns, and the model's name as `model`."""

    table: Table
    record: Callable[..., Record]

    def _select(self) -> Select[*tuple[Any, ...]]:
        return select(self.table, models.c.name.label("model")).join(models)

    def find(self, connection: Connection, model_id: int) -> Record | None:
        return first_of(connection, self.record, self._select().where(models.c.id == model_id))

    def get(self, connection: Connection, model: ModelRecord) -> Record:
        if (found := self.find(connection, model.id)) is None:
            noun = self.table.name.removesuffix("s")
            raise NotFound(
                f"The model {model.name!r} has no {noun}. "
                f"PUT /v1/models/{model.name}/{noun} sets one."
            )
        return found

    def after(self, connection: Connection, name: str, limit: int) -> list[Record]:
        """In the order of their models' names."""
        query = self._select().where(models.c.name > name).order_by(models.c.name)
        return all_of(connection, self.record, query.limit(limit))

    def save(self, connection: Connection, model: ModelRecord, /, **fields: Any) -> Record:
        """Add or change the row of a model that the caller has locked."""
        change = update(self.table).where(self.table.c.model_id == model.id).values(fields)
        if not connection.execute(change).rowcount:
            connection.execute(insert(self.table).values(model_id=model.id, **fields))
        return self.get(connection, model)

    def remove(self, connection: Connection, model: ModelRecord) -> None:
        self.get(connection, model)
        connection.execute(delete(self.table).where(self.table.c.model_id == model.id))
