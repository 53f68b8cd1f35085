"""Datasets' sources, and their pulls."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from app.errors import NotFound
from app.forecasting.results import Notice
from app.schemas.runs import UNFINISHED
from app.schemas.sources import PullScope, PullStatus, SourceRequest
from app.store.records import all_of, first_of, one_of
from app.store.tables import now, pulls, sources

KEPT_PULLS = 1_000  # For each dataset.


@dataclass(frozen=True, kw_only=True)
class PullRecord:
    id: int
    dataset: str
    number: int
    status: PullStatus
    scope: PullScope
    new_source: dict[str, Any] | None
    model: str | None
    run: int | None
    since: str | None
    rows: int
    series_added: int
    points_added: int
    points_corrected: int
    warnings: list[Notice]
    error: Notice | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


def find_source(connection: Connection, dataset: str) -> SourceRequest | None:
    stored = connection.scalar(select(sources.c.definition).where(sources.c.dataset == dataset))
    return SourceRequest.model_validate(stored) if stored else None


def save_source(connection: Connection, dataset: str, source: SourceRequest) -> None:
    remove_source(connection, dataset)
    connection.execute(insert(sources).values(dataset=dataset, definition=source.model_dump()))


def remove_source(connection: Connection, dataset: str) -> None:
    connection.execute(delete(sources).where(sources.c.dataset == dataset))


def find_pull(connection: Connection, pull_id: int) -> PullRecord | None:
    return first_of(connection, PullRecord, select(pulls).where(pulls.c.id == pull_id))


def get_pull(connection: Connection, dataset: str, number: int) -> PullRecord:
    query = select(pulls).where(pulls.c.dataset == dataset, pulls.c.number == number)
    if (pull := first_of(connection, PullRecord, query)) is None:
        raise NotFound(f"The dataset {dataset!r} has no pull number {number}.")
    return pull


def newest_pulls(
    connection: Connection, dataset: str, *, before: int | None = None, limit: int
) -> list[PullRecord]:
    """Newest first. `before` is a pull's number."""
    query = select(pulls).where(pulls.c.dataset == dataset).order_by(pulls.c.number.desc())
    if before:
        query = query.where(pulls.c.number < before)
    return all_of(connection, PullRecord, query.limit(limit))


def has_succeeded_after(connection: Connection, dataset: str, moment: datetime) -> bool:
    """Whether a pull that started after `moment` has succeeded."""
    query = select(pulls.c.id).where(
        pulls.c.dataset == dataset, pulls.c.status == "succeeded", pulls.c.started_at > moment
    )
    return bool(connection.scalar(select(query.exists())))


def add_pull(connection: Connection, dataset: str, **fields: Any) -> PullRecord:
    """The next pull of a dataset that the caller has locked. The oldest one may make room."""
    own = pulls.c.dataset == dataset
    number = (connection.scalar(select(func.max(pulls.c.number)).where(own)) or 0) + 1
    connection.execute(delete(pulls).where(own, pulls.c.number <= number - KEPT_PULLS))
    counts = dict.fromkeys(("rows", "series_added", "points_added", "points_corrected"), 0)
    values = {**counts, "warnings": [], "created_at": fields.get("started_at") or now(), **fields}
    statement = insert(pulls).values(dataset=dataset, number=number, **values)
    return one_of(connection, PullRecord, statement.returning(pulls))


def update_pull(connection: Connection, pull_id: int, **changes: Any) -> None:
    connection.execute(update(pulls).where(pulls.c.id == pull_id).values(changes))


def fail_unfinished_pulls(connection: Connection, dataset: str, error: Notice) -> None:
    statement = update(pulls).where(pulls.c.dataset == dataset, pulls.c.status.in_(UNFINISHED))
    connection.execute(statement.values(status="failed", error=error, finished_at=now()))
