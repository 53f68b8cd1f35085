"""Alerts on a stored model."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Response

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
from app.schemas.alerts import ALERT_EXAMPLES, Alert, AlertRule
from app.schemas.common import NAME_PATTERN, Page
from app.services import alerts
from app.store.alerts import alerts_after, get_alert, remove_alert
from app.store.models import get_model

router = APIRouter(prefix="/v1/models/{name}/alerts", tags=["Alerts"], route_class=JsonRoute)

AlertName = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples={"high": {"value": "high"}})]


@router.put("/{alert}", status_code=201, responses={200: {"model": Alert}})
def put_alert(
    name: Name,
    alert: AlertName,
    body: Annotated[AlertRule, Body(openapi_examples=ALERT_EXAMPLES)],
    response: Response,
    service: Service,
) -> Alert:
    """Set a rule that is judged after each run, from the next one on."""
    with service.database.write() as connection:
        model = get_model(connection, name, lock=True)
        record, is_new = alerts.put_alert(connection, model, alert, body, service.settings)
        response.status_code = 201 if is_new else 200
        return alerts.describe_alert(connection, model, record, None, DEFAULT_LIMIT)


@router.get("/{alert}")
def read_alert(
    name: Name,
    alert: AlertName,
    service: Service,
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Alert:
    """Read a rule, and the series that it fires for, each with since when and why."""
    with service.database.read() as connection:
        model = get_model(connection, name)
        record = get_alert(connection, model, alert)
        return alerts.describe_alert(connection, model, record, cursor, limit)


@router.get("")
def list_alerts(
    name: Name, service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None
) -> Page[Alert]:
    """List a model's alerts by name, each with the first page of its firing series."""
    with service.database.read() as connection:
        model = get_model(connection, name)
        return page_of_records(
            alerts_after(connection, model.id, cursor or "", limit + 1),
            limit,
            "name",
            lambda record: alerts.describe_alert(connection, model, record, None, DEFAULT_LIMIT),
        )


@router.delete("/{alert}", status_code=204)
def delete_alert(name: Name, alert: AlertName, service: Service) -> None:
    """Delete an alert. No message is sent for the series that were firing."""
    with service.database.write() as connection:
        model = get_model(connection, name, lock=True)
        remove_alert(connection, get_alert(connection, model, alert).id)
