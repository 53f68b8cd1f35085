"""Alerts, and the series that each fires for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Select, delete, func, insert, select, update

from app.errors import NotFound
from app.forecasting.results import Notice
from app.schemas.alerts import AlertRule, Evidence, Firing
from app.store.bulk import batches
from app.store.models import ModelRecord
from app.store.records import all_of, first_of, one_of
from app.store.tables import alerts, firings


@dataclass(frozen=True, kw_only=True)
class AlertRecord:
    id: int
    model_id: int
    name: str
    definition: dict[str, Any]
    judged_run: int | None
    skipped: int
    error: Notice | None

    @cached_property
    def rule(self) -> AlertRule:
        return AlertRule.model_validate(self.definition)


def _alerts_of(model_id: int) -> Select[Any]:
    return select(alerts).where(alerts.c.model_id == model_id).order_by(alerts.c.name)


def alerts_after(
    connection: Connection, model_id: int, name: str = "", limit: int | None = None
) -> list[AlertRecord]:
    query = _alerts_of(model_id).where(alerts.c.name > name).limit(limit)
    return all_of(connection, AlertRecord, query)


def find_alert(connection: Connection, model_id: int, name: str) -> AlertRecord | None:
    return first_of(connection, AlertRecord, _alerts_of(model_id).where(alerts.c.name == name))


def get_alert(connection: Connection, model: ModelRecord, name: str) -> AlertRecord:
    if (alert := find_alert(connection, model.id, name)) is None:
        raise NotFound(
            f"The model {model.name!r} has no alert named {name!r}. "
            f"GET /v1/models/{model.name}/alerts lists them."
        )
    return alert


def count_alerts(connection: Connection, model_id: int) -> int:
    query = select(func.count()).where(alerts.c.model_id == model_id)
    return connection.execute(query).scalar_one()


def add_alert(connection: Connection, model_id: int, name: str, **fields: Any) -> AlertRecord:
    statement = insert(alerts).values(model_id=model_id, name=name, skipped=0, **fields)
    return one_of(connection, AlertRecord, statement.returning(alerts))


def update_alert(connection: Connection, alert_id: int, **changes: Any) -> AlertRecord:
    statement = update(alerts).where(alerts.c.id == alert_id).values(changes)
    return one_of(connection, AlertRecord, statement.returning(alerts))


def remove_alert(connection: Connection, alert_id: int) -> None:
    connection.execute(delete(alerts).where(alerts.c.id == alert_id))


def count_firings(connection: Connection, alert_id: int) -> int:
    query = select(func.count()).where(firings.c.alert_id == alert_id)
    return connection.execute(query).scalar_one()


def firings_of(
    connection: Connection, alert_id: int, first: int = 0, limit: int | None = None
) -> list[Firing]:
    """The newest first."""
    query = select(firings).where(firings.c.alert_id == alert_id)
    query = query.order_by(firings.c.since_run.desc(), firings.c.series_id)
    return [
        Firing(id=row.series_id, since=row.since, since_run=row.since_run, **row.evidence)
        for row in connection.execute(query.offset(first).limit(limit))
    ]


def replace_firings(connection: Connection, alert_id: int, series: Sequence[Firing]) -> None:
    connection.execute(delete(firings).where(firings.c.alert_id == alert_id))
    evidence = set(Evidence.model_fields)
    rows = (
        {
            "alert_id": alert_id,
            "series_id": firing.id,
            "since": firing.since,
            "since_run": firing.since_run,
            "evidence": firing.model_dump(mode="json", include=evidence),
        }
        for firing in series
    )
    for batch in batches(rows):
        connection.execute(insert(firings), batch)
