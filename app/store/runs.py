"""Runs."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select, update

from app.errors import NotFound
from app.schemas.runs import UNFINISHED, RunKind
from app.store.tables import runs


def runs_of(model_id: int, kind: RunKind) -> Select[Any]:
    return select(runs).where(runs.c.model_id == model_id, runs.c.kind == kind)


def find_run(connection: Connection, run_id: int) -> Row[Any] | None:
    return connection.execute(select(runs).where(runs.c.id == run_id)).first()


def get_run(connection: Connection, model: Row[Any], kind: RunKind, number: int) -> Row[Any]:
    row = connection.execute(runs_of(model.id, kind).where(runs.c.number == number)).first()
    if row is None:
        noun = "run" if kind == "forecast" else kind
        raise NotFound(f"The model {model.name!r} has no {noun} number {number}.")
    return row


def latest_run(
    connection: Connection, model_id: int, kind: RunKind, status: str | None = None
) -> Row[Any] | None:
    query = runs_of(model_id, kind).order_by(runs.c.number.desc()).limit(1)
    return connection.execute(query.where(runs.c.status == status) if status else query).first()


def runs_before(
    connection: Connection, model_id: int, kind: RunKind, number: int | None, limit: int
) -> list[Row[Any]]:
    """Newest first."""
    query = runs_of(model_id, kind).order_by(runs.c.number.desc()).limit(limit)
    return list(connection.execute(query.where(runs.c.number < number) if number else query))


def update_run(connection: Connection, run_id: int, **changes: Any) -> Row[Any]:
    statement = update(runs).where(runs.c.id == run_id).values(changes).returning(runs)
    return connection.execute(statement).one()


def unfinished_among(connection: Connection, run_ids: Collection[int]) -> set[int]:
    query = select(runs.c.id).where(runs.c.id.in_(run_ids), runs.c.status.in_(UNFINISHED))
    return set(connection.scalars(query))


def backlog(connection: Connection) -> tuple[dict[str, float], float]:
    """The unfinished runs by status, and the series that they have yet to do."""
    query = select(runs.c.status, func.count(), func.sum(runs.c.total - runs.c.done))
    rows = connection.execute(query.where(runs.c.status.in_(UNFINISHED)).group_by(runs.c.status))
    counts = list(rows)
    return {status: count for status, count, _ in counts}, sum(left for _, _, left in counts)
