"""Webhooks, and the attempts to deliver their messages, both planned and made."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.store.attachments import Attachments
from app.store.records import all_of, first_of
from app.store.tables import deliveries, webhooks


@dataclass(frozen=True, kw_only=True)
class WebhookRecord:
    model_id: int
    model: str
    url: str
    secret: str = field(repr=False)
    old_secret: str | None = field(repr=False)
    rotated_at: datetime | None
    disabled: bool


@dataclass(frozen=True, kw_only=True)
class DeliveryRecord:
    id: int
    model_id: int
    message_id: str
    type: str
    run: int
    payload: bytes
    attempt: int
    attempted_at: datetime | None
    status_code: int | None
    error: str | None
    next_attempt_at: datetime | None

    @property
    def succeeded(self) -> bool:
        return self.attempted_at is not None and self.error is None


WEBHOOKS = Attachments(webhooks, WebhookRecord)


def add_delivery(connection: Connection, **fields: Any) -> int:
    statement = insert(deliveries).values(fields).returning(deliveries.c.id)
    return int(connection.execute(statement).scalar_one())


def find_planned(
    connection: Connection, delivery_id: int
) -> tuple[DeliveryRecord, WebhookRecord] | None:
    """An attempt that is yet to be made, and its webhook as that is now."""
    is_planned = (deliveries.c.id == delivery_id) & deliveries.c.attempted_at.is_(None)
    delivery = first_of(connection, DeliveryRecord, select(deliveries).where(is_planned))
    if delivery and (webhook := WEBHOOKS.find(connection, delivery.model_id)):
        return delivery, webhook
    return None


def update_delivery(connection: Connection, delivery_id: int, **changes: Any) -> None:
    connection.execute(update(deliveries).where(deliveries.c.id == delivery_id).values(changes))


def attempts_before(
    connection: Connection, model_id: int, delivery_id: int | None, limit: int
) -> list[DeliveryRecord]:
    """Newest first."""
    made = (deliveries.c.model_id == model_id) & deliveries.c.attempted_at.is_not(None)
    query = select(deliveries).where(made).order_by(deliveries.c.id.desc()).limit(limit)
    if delivery_id:
        query = query.where(deliveries.c.id < delivery_id)
    return all_of(connection, DeliveryRecord, query)


def delete_attempts_until(connection: Connection, moment: datetime) -> None:
    connection.execute(delete(deliveries).where(deliveries.c.attempted_at < moment))
