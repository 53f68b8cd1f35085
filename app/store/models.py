"""Stored models."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from app.errors import NotFound
from app.store.tables import models, results, runs, series

_IN_SERVICE = (
    select(runs)
    .where(
        runs.c.model_id
        == select(models.c.id).where(models.c.name == bindparam("name")).scalar_subquery(),
        runs.c.kind == "forecast",
        runs.c.status == "succeeded",
    )
    .order_by(runs.c.number.desc())
    .limit(1)
)
_run = _IN_SERVICE.with_only_columns(runs.c.id, runs.c.number, runs.c.edition_id).subquery()
_RESULT_IN_SERVICE = select(_run.c.number, results.c.body).where(
    series.c.edition_id == _run.c.edition_id,
    series.c.id == bindparam("id"),
    results.c.run_id == _run.c.id,
    results.c.position == series.c.position,
)


def find_model(connection: Connection, name: str, *, lock: bool = False) -> Row[Any] | None:
    """Whoever changes a model or its runs locks it first, which puts such changes in a line."""
    query = select(models).where(models.c.name == name)
    return connection.execute(query.with_for_update() if lock else query).first()


def get_model(connection: Connection, name: str, *, lock: bool = False) -> Row[Any]:
    if (row := find_model(connection, name, lock=lock)) is None:
        raise NotFound(f"There is no model named {name!r}. GET /v1/models lists them.")
    return row


def run_in_service(connection: Connection, name: str) -> Row[Any] | None:
    """The model's latest run that succeeded."""
    return connection.execute(_IN_SERVICE, {"name": name}).first()


def result_in_service(connection: Connection, name: str, series_id: str) -> Row[Any, Any] | None:
    """The number of the run in service, and the body of its result for one series."""
    return connection.execute(_RESULT_IN_SERVICE, {"name": name, "id": series_id}).first()


def lock_model(connection: Connection, model_id: int) -> Row[Any] | None:
    query = select(models).where(models.c.id == model_id).with_for_update()
    return connection.execute(query).first()


def models_after(connection: Connection, name: str, limit: int) -> list[Row[Any]]:
    query = select(models).where(models.c.name > name).order_by(models.c.name)
    return list(connection.execute(query.limit(limit)))


def models_using(connection: Connection, dataset: str) -> list[str]:
    query = select(models.c.name).where(models.c.dataset == dataset).order_by(models.c.name)
    return list(connection.scalars(query.limit(10)))
