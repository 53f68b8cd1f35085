"""Attempts to deliver webhook messages: those that are planned, and the log of those made."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from app.store.tables import deliveries, webhooks


def add_delivery(connection: Connection, **fields: Any) -> int:
    statement = insert(deliveries).values(fields).returning(deliveries.c.id)
    return int(connection.execute(statement).scalar_one())


def find_planned(connection: Connection, delivery_id: int) -> Row[Any] | None:
    """An attempt that is yet to be made, with its webhook as that is now."""
    query = select(deliveries, *(column for column in webhooks.c if not column.primary_key))
    planned = (deliveries.c.id == delivery_id) & deliveries.c.attempted_at.is_(None)
    return connection.execute(query.join(webhooks).where(planned)).first()


def update_delivery(connection: Connection, delivery_id: int, **changes: Any) -> None:
    connection.execute(update(deliveries).where(deliveries.c.id == delivery_id).values(changes))


def attempts_before(
    connection: Connection, model_id: int, delivery_id: int | None, limit: int
) -> list[Row[Any]]:
    """Newest first."""
    made = (deliveries.c.model_id == model_id) & deliveries.c.attempted_at.is_not(None)
    query = select(deliveries).where(made).order_by(deliveries.c.id.desc()).limit(limit)
    return list(
        connection.execute(query.where(deliveries.c.id < delivery_id) if delivery_id else query)
    )


def delete_attempts_until(connection: Connection, moment: datetime) -> None:
    connection.execute(delete(deliveries).where(deliveries.c.attempted_at < moment))
