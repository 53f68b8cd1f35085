"""The life of a run: queued, running, finished. One model's runs of a kind never overlap."""

import math
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import orjson
import structlog
from sqlalchemy import Connection, Row, insert, update

from app.errors import Conflict
from app.forecasting.results import Notice, notice
from app.schemas.runs import UNFINISHED, Mode, Progress, Run, RunKind, RunStatus, Trigger
from app.services.queue import Chunk, JobQueue
from app.services.webhooks import announce
from app.store.database import after_commit
from app.store.datasets import get_dataset
from app.store.models import lock_model
from app.store.results import ResultRow, add_results, finished_positions, results_at
from app.store.retention import delete_runs, prune_runs
from app.store.runs import find_run, latest_run, runs_of, update_run
from app.store.tables import models, now, runs
from app.store.trials import forget_trials
from app.telemetry import count_fits

MAX_CHUNK, USUAL_CHUNKS = 1_000, 8
SECONDS_WORTH_A_CHUNK = 0.1  # Handing one out costs about a tenth of this.
_HIGHEST_DELETED = {"forecast": "highest_deleted_run", "backtest": "highest_deleted_backtest"}

_log = structlog.get_logger()


def describe_run(run: Row[Any], model_name: str) -> Run:
    progress = Progress(done=run.done, total=run.total)
    return Run.model_validate({**run._mapping, "model": model_name, "progress": progress})


def request_run(
    connection: Connection,
    queue: JobQueue,
    model: Row[Any],
    *,
    kind: RunKind = "forecast",
    mode: Mode = "auto",
    trigger: Trigger = "request",
    options: dict[str, Any] | None = None,
    idempotency_key: str | None = None,
) -> int:
    """Queue a run of a model that the caller has locked, and return its number."""
    if idempotency_key:  # An empty one, as from an unset variable, would swallow every later run.
        query = runs_of(model.id, kind).where(runs.c.idempotency_key == idempotency_key)
        if repeated := connection.execute(query).first():
            return int(repeated.number)
    latest = latest_run(connection, model.id, kind)
    deleted = model._mapping[_HIGHEST_DELETED[kind]]
    number = max(latest.number if latest else 0, deleted) + 1
    connection.execute(
        insert(runs).values(
            model_id=model.id,
            kind=kind,
            number=number,
            status="queued",
            trigger=trigger,
            mode=mode,
            definition=model.definition,
            options=options,
            idempotency_key=idempotency_key or None,
            total=get_dataset(connection, model.dataset).series_count,
            done=0,
            counts={"ok": 0, "fallback": 0, "failed": 0},
            actions={},
            created_at=now(),
        )
    )
    _start_next(connection, queue, model, kind)
    return int(number)


def _start_next(connection: Connection, queue: JobQueue, model: Row[Any], kind: RunKind) -> None:
    waiting = runs_of(model.id, kind).where(runs.c.status.in_(UNFINISHED)).order_by(runs.c.number)
    run = connection.execute(waiting.limit(1)).first()
    if run is None or run.edition_id is not None:
        return
    dataset = get_dataset(connection, model.dataset, lock=True)
    total = dataset.series_count
    # If the model moved to another dataset while the run waited, the old one may be gone.
    definition = run.definition if run.definition["dataset"] == model.dataset else model.definition
    update_run(
        connection, run.id, edition_id=dataset.edition_id, total=total, definition=definition
    )
    size = _chunk_size(connection, run, total)
    for first in range(0, total, size):
        # A chunk's turn is how many series its run will have had by then, so a small run goes
        # ahead of a large one, and a new one ahead of one that has had its share.
        end = min(first + size, total)
        queue.enqueue_chunk(connection, Chunk(run.id, first, end, turn=end))


def _chunk_size(connection: Connection, run: Row[Any], total: int) -> int:
    """Several chunks share the threads, unless the last run like this was too quick to gain."""
    count, last = USUAL_CHUNKS, latest_run(connection, run.model_id, run.kind, "succeeded")
    alike = attrgetter("mode", "definition", "options")
    if last and last.started_at and alike(last) == alike(run):
        expected = (last.finished_at - last.started_at).total_seconds() * total / last.total
        count = min(count, max(1, math.ceil(expected / SECONDS_WORTH_A_CHUNK)))
    return min(MAX_CHUNK, math.ceil(total / count))


def lock_unfinished(connection: Connection, run: Row[Any]) -> tuple[Row[Any], Row[Any]] | None:
    """The run's model, locked, and the run as it is now; None if it has ended or is gone."""
    model, current = lock_model(connection, run.model_id), find_run(connection, run.id)
    return (model, current) if model and current and current.status in UNFINISHED else None


def record_results(
    connection: Connection, queue: JobQueue, run: Row[Any], chunk: Chunk, rows: Sequence[ResultRow]
) -> None:
    """Keep the results of a chunk's first series, and queue the rest. Safe to repeat."""
    if (locked := lock_unfinished(connection, run)) is None:
        return
    model, run = locked
    if chunk.is_suspect:
        forget_trials(connection, run.id, chunk.first)
    finished = finished_positions(connection, run.id, chunk.first, chunk.end)
    if chunk.first in finished:  # Whoever stored that result also queued the rest.
        return
    _enqueue_rest(connection, queue, chunk, len(rows))
    rows = [row for row in rows if row.position not in finished]
    add_results(connection, run.id, rows)
    after_commit(connection, lambda: count_fits("run", (row.status for row in rows)))
    counts, actions = Counter(run.counts), Counter(run.actions)
    counts.update(row.status for row in rows)
    actions.update(row.action for row in rows if row.action)
    run = update_run(connection, run.id, done=run.done + len(rows), counts=counts, actions=actions)
    if run.done == run.total == counts["failed"]:
        cause = orjson.loads(results_at(connection, run.id, [0])[0].body)["error"]
        error = notice(cause["code"], f"Every series failed. The first: {cause['message']}")
        finish_run(connection, queue, model, run, "failed", error)
    elif run.done == run.total:
        finish_run(connection, queue, model, run, "succeeded")


def _enqueue_rest(connection: Connection, queue: JobQueue, chunk: Chunk, done: int) -> None:
    first, end = chunk.first + done, chunk.end
    # What needs more than one further slice is halved, so that any number of threads find work.
    # Only once something is stored, or a repeat could cut the chunk differently.
    middle = (first + end) // 2 if 0 < done < end - first else end
    for part in (range(first, middle), range(middle, end)):
        if part:  # Having had a whole slice counts as much as the largest chunk.
            rest = chunk._replace(first=part.start, end=part.stop, turn=chunk.turn + MAX_CHUNK)
            queue.enqueue_chunk(connection, rest)


def cancel_run(connection: Connection, queue: JobQueue, model: Row[Any], run: Row[Any]) -> Row[Any]:
    """Cancel a run of a model that the caller has locked. Its chunks notice, and stop."""
    if run.status in UNFINISHED:
        return finish_run(connection, queue, model, run, "cancelled")
    if run.status != "cancelled":
        raise Conflict(
            f"Number {run.number} has already {run.status}. Only what is queued or running can "
            "be cancelled.",
            code="run_finished",
        )
    return run


def delete_run(connection: Connection, queue: JobQueue, model: Row[Any], run: Row[Any]) -> None:
    """Delete a run of a model that the caller has locked. Its number never comes again."""
    in_service = latest_run(connection, model.id, "forecast", "succeeded")
    if in_service and in_service.id == run.id:
        raise Conflict(
            f"Run {run.number} holds the forecast in service. Start another run first, or delete "
            "the model.",
            code="run_in_service",
        )
    if run.status in UNFINISHED:
        finish_run(connection, queue, model, run, "cancelled")  # Which starts the next in line.
    delete_runs(connection, runs.c.id == run.id)
    column = _HIGHEST_DELETED[run.kind]
    highest = {column: max(run.number, model._mapping[column])}
    connection.execute(update(models).where(models.c.id == model.id).values(highest))


def finish_run(
    connection: Connection,
    queue: JobQueue,
    model: Row[Any],
    run: Row[Any],
    status: RunStatus,
    error: Notice | None = None,
) -> Row[Any]:
    run = update_run(connection, run.id, status=status, error=error, finished_at=now())
    if run.kind == "forecast":
        announce(connection, queue, model.id, describe_run(run, model.name))
    prune_runs(connection, model)
    _start_next(connection, queue, model, run.kind)
    log = _log.bind(run_id=run.id, model=model.name, kind=run.kind, run=run.number)
    after_commit(connection, lambda: log.info("run_finished", status=status, **run.counts))
    return run
