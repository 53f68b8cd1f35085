"""Setting webhooks, and delivering their messages until one attempt succeeds."""

import random
import uuid
from datetime import timedelta

import structlog
from sqlalchemy import Connection

from app.outbound.webhooks import Outcome, new_secret
from app.schemas.runs import Run
from app.schemas.webhooks import Event, WebhookRequest, WebhookWithSecret
from app.services.queue import JobQueue
from app.store.models import ModelRecord, model_by_id
from app.store.tables import now
from app.store.webhooks import (
    WEBHOOKS,
    DeliveryRecord,
    WebhookRecord,
    add_delivery,
    find_planned,
    update_delivery,
)

MINUTE, HOUR, DAY = 60, 3_600, 86_400
# About three days in all, so that a receiver that fails on a Friday can be mended on Monday.
RETRY_DELAYS = (2, 10, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, 16 * HOUR, DAY, DAY)
LOG_LIFETIME = timedelta(days=30)
ROTATION_OVERLAP = timedelta(days=1)
GONE = 410

_log = structlog.get_logger()


def put_webhook(
    connection: Connection, model: ModelRecord, request: WebhookRequest
) -> tuple[WebhookWithSecret, bool]:
    """Set the webhook of a model that the caller has locked. True if it had none."""
    url, existing = str(request.url), WEBHOOKS.find(connection, model.id)
    # Another URL is another receiver, which must not share the old one's secret.
    current = existing.secret if existing and existing.url == url else None
    secret = None if current and not request.rotate_secret else new_secret()
    rotation = {"secret": secret, "old_secret": current, "rotated_at": now()} if secret else {}
    WEBHOOKS.save(connection, model, url=url, disabled=False, **rotation)
    return WebhookWithSecret(model=model.name, url=url, disabled=False, secret=secret), not existing


def signing_secrets(webhook: WebhookRecord) -> list[str]:
    """The old one too for a while, so that a receiver can change over without failing."""
    if webhook.old_secret and webhook.rotated_at and now() < webhook.rotated_at + ROTATION_OVERLAP:
        return [webhook.secret, webhook.old_secret]
    return [webhook.secret]


def announce(connection: Connection, queue: JobQueue, model_id: int, run: Run) -> None:
    """Plan a message in the transaction that ends the run, so that neither exists alone."""
    fields = {"type": f"run.{run.status}", "timestamp": run.finished_at, "data": run}
    send_event(connection, queue, model_id, run.number, Event.model_validate(fields))


def send_event(
    connection: Connection, queue: JobQueue, model_id: int, run_number: int, event: Event
) -> None:
    """Queue the first attempt to deliver a message, if the model has a webhook."""
    webhook = WEBHOOKS.find(connection, model_id)
    if webhook is None or webhook.disabled:
        return
    delivery_id = add_delivery(
        connection,
        model_id=model_id,
        message_id=f"msg_{uuid.uuid4().hex}",
        type=event.type,
        run=run_number,
        payload=event.model_dump_json().encode(),
        attempt=1,
    )
    queue.enqueue_delivery(connection, delivery_id, 0)


def record_attempt(
    connection: Connection,
    queue: JobQueue,
    sent: DeliveryRecord,
    target: WebhookRecord,
    outcome: Outcome,
) -> None:
    """Log how an attempt to reach `target` went, and plan any next one. Safe to repeat."""
    model = model_by_id(connection, sent.model_id, lock=True)
    if model is None or (planned := find_planned(connection, sent.id)) is None:
        return
    _, current = planned
    is_gone = outcome.status_code == GONE and current.url == target.url
    if is_gone:
        WEBHOOKS.save(connection, model, disabled=True)
    next_attempt_at = None
    if outcome.error and not (is_gone or current.disabled) and sent.attempt <= len(RETRY_DELAYS):
        backoff = RETRY_DELAYS[sent.attempt - 1] * random.uniform(1, 1.1)
        delay = max(backoff, min(outcome.retry_after, DAY))
        message = {key: getattr(sent, key) for key in ("message_id", "type", "run", "payload")}
        retry_id = add_delivery(connection, model_id=model.id, attempt=sent.attempt + 1, **message)
        queue.enqueue_delivery(connection, retry_id, delay)
        next_attempt_at = now() + timedelta(seconds=delay)
    told = {"status_code": outcome.status_code, "error": outcome.error}
    update_delivery(
        connection, sent.id, attempted_at=now(), next_attempt_at=next_attempt_at, **told
    )
    _log.info("webhook_attempted", model=model.name, run=sent.run, attempt=sent.attempt, **told)
