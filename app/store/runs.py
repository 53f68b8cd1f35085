"""Runs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select, update

from app.errors import NotFound
from app.forecasting.groups.alignment import Span
from app.forecasting.results import Notice
from app.forecasting.series.ends import DataEnds
from app.forecasting.series.series import Series
from app.schemas.models import ModelRequest
from app.schemas.runs import UNFINISHED, Mode, RunKind, RunStatus, StageName, Trigger
from app.store.models import ModelRecord
from app.store.records import all_of, first_of, one_of
from app.store.tables import now, runs


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    id: int
    model_id: int
    kind: RunKind
    number: int
    status: RunStatus
    stage: StageName | None
    trigger: Trigger
    mode: Mode
    pull: bool
    definition: dict[str, Any]
    options: dict[str, Any] | None
    idempotency_key: str | None
    edition_id: int | None
    data_ends: dict[str, Any] | None
    span: dict[str, Any] | None
    total: int
    done: int
    counts: dict[str, int]
    actions: dict[str, int]
    warnings: dict[str, int]
    publication: dict[str, Any] | None
    error: Notice | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @cached_property
    def request(self) -> ModelRequest:
        """The model, as it was defined for this run."""
        return ModelRequest.model_validate(self.definition)

    @cached_property
    def ends(self) -> DataEnds:
        return DataEnds(**self.data_ends or {})

    def completed(self, series: Series) -> Series:
        """A stored series as the run sees it: with implied zeros, and as long as its groups."""
        series = self.ends.with_zeros(series)
        return self.pinned_span.aligned(series) if self.span else series

    @property
    def pinned_edition(self) -> int:
        """The edition of a run that has its snapshot."""
        assert self.edition_id is not None
        return self.edition_id

    @cached_property
    def pinned_span(self) -> Span:
        """The span of a run that has groups and its snapshot."""
        assert self.span is not None
        return Span.from_record(self.span)

    @property
    def has_ended(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def is_whole(self) -> bool:
        """Whether every series has its final result. One that stopped in a stage may not."""
        has_only_failures = self.status == "failed" and self.counts["failed"] == self.total
        return self.status == "succeeded" or has_only_failures


def _runs_of(model_id: int, kind: RunKind) -> Select[Any]:
    return select(runs).where(runs.c.model_id == model_id, runs.c.kind == kind)


def find_run(connection: Connection, run_id: int) -> RunRecord | None:
    return first_of(connection, RunRecord, select(runs).where(runs.c.id == run_id))


def get_run(connection: Connection, model: ModelRecord, kind: RunKind, number: int) -> RunRecord:
    query = _runs_of(model.id, kind).where(runs.c.number == number)
    if (run := first_of(connection, RunRecord, query)) is None:
        noun = "run" if kind == "forecast" else kind
        raise NotFound(f"The model {model.name!r} has no {noun} number {number}.")
    return run


def run_with_key(
    connection: Connection, model_id: int, kind: RunKind, key: str
) -> RunRecord | None:
    query = _runs_of(model_id, kind).where(runs.c.idempotency_key == key)
    return first_of(connection, RunRecord, query)


def newest_runs(
    connection: Connection,
    model_id: int,
    kind: RunKind,
    *,
    status: RunStatus | None = None,
    before: int | None = None,
    limit: int | None = None,
) -> list[RunRecord]:
    """Newest first. `before` is a run's number."""
    query = _runs_of(model_id, kind).order_by(runs.c.number.desc()).limit(limit)
    if status:
        query = query.where(runs.c.status == status)
    if before:
        query = query.where(runs.c.number < before)
    return all_of(connection, RunRecord, query)


def latest_run(
    connection: Connection, model_id: int, kind: RunKind, status: RunStatus | None = None
) -> RunRecord | None:
    return next(iter(newest_runs(connection, model_id, kind, status=status, limit=1)), None)


def run_in_service(connection: Connection, model_id: int) -> RunRecord | None:
    """The run whose forecasts are read by default: the latest that succeeded."""
    return latest_run(connection, model_id, "forecast", "succeeded")


def oldest_unfinished(connection: Connection, model_id: int, kind: RunKind) -> RunRecord | None:
    query = _runs_of(model_id, kind).where(runs.c.status.in_(UNFINISHED))
    return first_of(connection, RunRecord, query.order_by(runs.c.number).limit(1))


def has_waiting_scheduled_run(connection: Connection, model_id: int) -> bool:
    query = _runs_of(model_id, "forecast").where(
        runs.c.status == "queued", runs.c.trigger == "schedule", runs.c.stage.is_(None)
    )
    return bool(connection.scalar(select(query.exists())))


def add_run(connection: Connection, model: ModelRecord, **fields: Any) -> RunRecord:
    statement = insert(runs).values(
        model_id=model.id,
        status="queued",
        definition=model.definition,
        done=0,
        counts={"ok": 0, "fallback": 0, "failed": 0},
        actions={},
        created_at=now(),
        **fields,
    )
    return one_of(connection, RunRecord, statement.returning(runs))


def update_run(connection: Connection, run_id: int, **changes: Any) -> RunRecord:
    statement = update(runs).where(runs.c.id == run_id).values(changes).returning(runs)
    return one_of(connection, RunRecord, statement)


def unfinished_among(connection: Connection, run_ids: Collection[int]) -> set[int]:
    query = select(runs.c.id).where(runs.c.id.in_(run_ids), runs.c.status.in_(UNFINISHED))
    return set(connection.scalars(query))


def backlog(connection: Connection) -> tuple[dict[str, float], float]:
    """The unfinished runs by status, and the series that they have yet to do."""
    query = select(runs.c.status, func.count(), func.sum(runs.c.total - runs.c.done))
    rows = connection.execute(query.where(runs.c.status.in_(UNFINISHED)).group_by(runs.c.status))
    counts = list(rows)
    return {status: count for status, count, _ in counts}, sum(left for _, _, left in counts)
