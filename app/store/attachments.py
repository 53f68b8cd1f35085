"""Schedules and webhooks as rows. A model has at most one of each."""

from typing import Any

from sqlalchemy import Connection, Row, Table, delete, insert, select, update

from app.errors import NotFound
from app.store.tables import models


def find_attached(connection: Connection, table: Table, model_id: int) -> Row[Any] | None:
    return connection.execute(select(table).where(table.c.model_id == model_id)).first()


def get_attached(connection: Connection, table: Table, model: Row[Any]) -> Row[Any]:
    if (row := find_attached(connection, table, model.id)) is None:
        noun = table.name.removesuffix("s")
        raise NotFound(
            f"The model {model.name!r} has no {noun}. PUT /v1/models/{model.name}/{noun} sets one."
        )
    return row


def attach(connection: Connection, table: Table, model_id: int, **fields: Any) -> Row[Any]:
    """Add or change the row of a model that the caller has locked."""
    change = update(table).where(table.c.model_id == model_id).values(fields)
    add = insert(table).values(model_id=model_id, **fields)
    changed = connection.execute(change.returning(table)).first()
    return changed or connection.execute(add.returning(table)).one()


def detach(connection: Connection, table: Table, model: Row[Any]) -> None:
    get_attached(connection, table, model)
    connection.execute(delete(table).where(table.c.model_id == model.id))


def attached_after(connection: Connection, table: Table, name: str, limit: int) -> list[Row[Any]]:
    """By the name of their model, which each row has as `name`."""
    query = select(table, models.c.name).join(models).where(models.c.name > name)
    return list(connection.execute(query.order_by(models.c.name).limit(limit)))
