"""Runs."""

from bisect import bisect
from collections.abc import Collection
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select, update

from app.errors import NotFound
from app.schemas.runs import UNFINISHED, RunKind
from app.store.tables import runs, series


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


def affordable_end(
    connection: Connection, edition_id: int, first: int, end: int, max_bytes: int
) -> int:
    """The end of the series from `first` on that fit in `max_bytes`, with at least one."""
    # Both databases know a value's length without reading it.
    size = func.length(series.c["values"]) + func.length(series.c.regressors)
    query = select(size).where(
        series.c.edition_id == edition_id, series.c.position >= first, series.c.position < end
    )
    totals = list(accumulate(connection.scalars(query.order_by(series.c.position))))
    return first + max(1, bisect(totals, max_bytes))
