"""Telling an application that a run has ended."""

from functools import partial

from fastapi import APIRouter, Response

from app.api.bodies import JsonRoute
from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    Name,
    NameCursor,
    NumberCursor,
    Service,
    page_of_records,
)
from app.outbound.targets import Targets
from app.outbound.webhooks import check_url
from app.schemas.common import Page
from app.schemas.webhooks import Delivery, Webhook, WebhookRequest, WebhookWithSecret
from app.services import webhooks
from app.store.models import get_model
from app.store.webhooks import WEBHOOKS, attempts_before

router = APIRouter(prefix="/v1", tags=["Webhooks"], route_class=JsonRoute)

_describe = partial(Webhook.model_validate, from_attributes=True)
_describe_delivery = partial(Delivery.model_validate, from_attributes=True)


@router.put(
    "/models/{name}/webhook", status_code=201, responses={200: {"model": WebhookWithSecret}}
)
def put_webhook(
    name: Name, body: WebhookRequest, response: Response, service: Service
) -> WebhookWithSecret:
    """Have a signed message sent to a URL whenever one of a model's runs ends."""
    check_url(str(body.url), Targets(service.settings.webhook_allow))
    with service.database.write() as connection:
        model = get_model(connection, name, lock=True)
        webhook, is_new = webhooks.put_webhook(connection, model, body)
    response.status_code = 201 if is_new else 200
    return webhook


@router.get("/models/{name}/webhook")
def get_webhook(name: Name, service: Service) -> Webhook:
    """Read a model's webhook, without its secret."""
    with service.database.read() as connection:
        return _describe(WEBHOOKS.get(connection, get_model(connection, name)))


@router.get("/models/{name}/webhook/deliveries")
def list_deliveries(
    name: Name, service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NumberCursor = None
) -> Page[Delivery]:
    """List the last 30 days' attempts to deliver a model's messages, newest first."""
    with service.database.read() as connection:
        webhook = WEBHOOKS.get(connection, get_model(connection, name))
        rows = attempts_before(connection, webhook.model_id, int(cursor or 0), limit + 1)
    return page_of_records(rows, limit, "id", _describe_delivery)


@router.get("/webhooks")
def list_webhooks(
    service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None
) -> Page[Webhook]:
    """List the webhooks by the name of their model."""
    with service.database.read() as connection:
        rows = WEBHOOKS.after(connection, cursor or "", limit + 1)
    return page_of_records(rows, limit, "model", _describe)


@router.delete("/models/{name}/webhook", status_code=204)
def delete_webhook(name: Name, service: Service) -> None:
    """Delete a model's webhook, with its log and the messages that still wait."""
    with service.database.write() as connection:
        WEBHOOKS.remove(connection, get_model(connection, name, lock=True))
