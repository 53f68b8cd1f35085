"""A run from its request through its stages to its end. Runs of one model and kind take turns."""

import math
from operator import attrgetter
from typing import Any, get_args

import structlog
from sqlalchemy import Connection

from app.errors import Conflict, InvalidInput
from app.forecasting.results import Notice, notice
from app.schemas.runs import Mode, Progress, Run, RunKind, RunStatus, StageName, Trigger
from app.services.groups import checked_span
from app.services.queue import Chunk, JobQueue, StageJob
from app.services.run_ends import RunName, tell_of_end
from app.services.stages import STAGES
from app.services.webhooks import announce
from app.store.database import after_commit
from app.store.datasets import get_dataset
from app.store.filters import warning_counts
from app.store.models import ModelRecord, get_model, model_by_id, retire_number
from app.store.pulls import find_source
from app.store.retention import prune_runs, remove_run
from app.store.runs import (
    RunRecord,
    add_run,
    find_run,
    get_run,
    latest_run,
    oldest_unfinished,
    run_in_service,
    run_with_key,
    update_run,
)
from app.store.snapshots import take_snapshot
from app.store.tables import now

STAGE_ORDER: tuple[StageName, ...] = get_args(StageName)
MAX_CHUNK, USUAL_CHUNKS = 1_000, 8
SECONDS_WORTH_A_CHUNK = 0.25  # Handing one out costs about a tenth of this.

_log = structlog.get_logger()


def describe_run(run: RunRecord, model_name: str) -> Run:
    progress = Progress(done=run.done, total=run.total)
    stage = None if run.status == "succeeded" else run.stage
    return Run.model_validate(
        vars(run) | {"model": model_name, "progress": progress, "stage": stage}
    )


def read_run(connection: Connection, name: str, kind: RunKind, number: int) -> Run:
    return describe_run(get_run(connection, get_model(connection, name), kind, number), name)


def request_run(
    connection: Connection,
    queue: JobQueue,
    model: ModelRecord,
    *,
    kind: RunKind = "forecast",
    mode: Mode = "auto",
    pull: bool | None = None,
    trigger: Trigger = "request",
    options: dict[str, Any] | None = None,
    idempotency_key: str | None = None,
) -> int:
    """Queue a run of a model that the caller has locked, and return its number."""
    # An empty key, as from an unset variable, would swallow every later run.
    if idempotency_key and (repeated := run_with_key(connection, model.id, kind, idempotency_key)):
        return repeated.number
    if pull is None:
        pull = kind == "forecast" and find_source(connection, model.dataset) is not None
    latest = latest_run(connection, model.id, kind)
    run = add_run(
        connection,
        model,
        kind=kind,
        number=max(latest.number if latest else 0, model.highest_deleted(kind)) + 1,
        trigger=trigger,
        mode=mode,
        pull=pull,
        options=options,
        idempotency_key=idempotency_key or None,
        total=get_dataset(connection, model.dataset).series_count,
    )
    _start_next_run(connection, queue, model, kind)
    return run.number


def _start_next_run(
    connection: Connection, queue: JobQueue, model: ModelRecord, kind: RunKind
) -> None:
    run = oldest_unfinished(connection, model.id, kind)
    if run and run.stage is None:
        begin_next_stage(connection, queue, model, run)


def begin_next_stage(
    connection: Connection, queue: JobQueue, model: ModelRecord, run: RunRecord
) -> None:
    """Queue the next stage that the run needs. After the last, the run has succeeded."""
    if run.edition_id is None and run.definition["dataset"] != model.dataset:
        # The model moved to another dataset while the run waited, and the old one may be gone.
        run = update_run(connection, run.id, definition=model.definition)
    for name in STAGE_ORDER[STAGE_ORDER.index(run.stage) + 1 if run.stage else 0 :]:
        if name != "pull" and run.edition_id is None:
            try:
                run = _pin(connection, model, run)
            except InvalidInput as error:  # The dataset no longer suits the model's groups.
                finish_run(
                    connection, queue, model, run, "failed", notice(error.code, error.message)
                )
                return
        if name == "forecast" and run.total:
            _enqueue_chunks(connection, queue, run)
        elif name in STAGES and STAGES[name].is_needed(connection, run):
            queue.enqueue_stage(connection, StageJob(run.id, name))
        else:
            continue
        update_run(connection, run.id, stage=name)
        return
    finish_run(connection, queue, model, run, "succeeded")


def _pin(connection: Connection, model: ModelRecord, run: RunRecord) -> RunRecord:
    dataset, groupings = get_dataset(connection, model.dataset, lock=True), run.request.groups
    if groupings:
        span = checked_span(connection, dataset.edition_id, groupings)
        update_run(connection, run.id, span=span.to_record())
    return take_snapshot(connection, run, dataset)


def _enqueue_chunks(connection: Connection, queue: JobQueue, run: RunRecord) -> None:
    size = _chunk_size(connection, run)
    for first in range(0, run.total, size):
        # A chunk's priority is how many series its run will have done by then. So a small run goes
        # ahead of a large one, and a new one ahead of one that is far along.
        end = min(first + size, run.total)
        queue.enqueue_chunk(connection, Chunk(run.id, first, end, priority=end))


def _chunk_size(connection: Connection, run: RunRecord) -> int:
    """Several chunks share the cores, unless the last run like this was too quick to gain."""
    count, last = USUAL_CHUNKS, latest_run(connection, run.model_id, run.kind, "succeeded")
    alike = attrgetter("mode", "definition", "options")
    if last and last.total and last.started_at and last.finished_at and alike(last) == alike(run):
        expected = (last.finished_at - last.started_at).total_seconds() * run.total / last.total
        count = min(count, max(1, math.ceil(expected / SECONDS_WORTH_A_CHUNK)))
    return min(MAX_CHUNK, math.ceil(run.total / count))


def lock_unfinished(connection: Connection, run_id: int) -> tuple[ModelRecord, RunRecord] | None:
    """The run's model, locked, and the run as it is then. None if it has ended or is gone."""
    run = find_run(connection, run_id)
    model = model_by_id(connection, run.model_id, lock=True) if run else None
    run = find_run(connection, run_id)
    return (model, run) if model and run and not run.has_ended else None


def mark_running(connection: Connection, run_id: int) -> None:
    if (locked := lock_unfinished(connection, run_id)) and locked[1].status == "queued":
        update_run(connection, run_id, status="running", started_at=now())


def cancel_run(
    connection: Connection,
    queue: JobQueue,
    name: str,
    kind: RunKind,
    number: int,
    *,
    ignore_finished: bool = False,
) -> Run:
    """End a run at once. Its jobs notice, and stop."""
    model = get_model(connection, name, lock=True)
    run = get_run(connection, model, kind, number)
    if not run.has_ended:
        run = finish_run(connection, queue, model, run, "cancelled")
    elif run.status != "cancelled" and not ignore_finished:
        raise Conflict(
            f"Number {run.number} has already {run.status}. Only what is queued or running can "
            "be cancelled.",
            code="run_finished",
        )
    return describe_run(run, name)


def delete_run(
    connection: Connection, queue: JobQueue, name: str, kind: RunKind, number: int
) -> None:
    """Delete a run, after cancelling it if it has not ended. Its number never comes again."""
    model = get_model(connection, name, lock=True)
    run, in_service = get_run(connection, model, kind, number), run_in_service(connection, model.id)
    if in_service and in_service.id == run.id:
        raise Conflict(
            f"Run {run.number} holds the forecast in service. Start another run first, or delete "
            "the model.",
            code="run_in_service",
        )
    if not run.has_ended:
        finish_run(connection, queue, model, run, "cancelled")
    remove_run(connection, run.id)
    retire_number(connection, model, kind, number)


def finish_run(
    connection: Connection,
    queue: JobQueue,
    model: ModelRecord,
    run: RunRecord,
    status: RunStatus,
    error: Notice | None = None,
) -> RunRecord:
    """End a run of a model that the caller has locked, and start the next in line."""
    warnings = warning_counts(connection, run.id)
    run = update_run(
        connection, run.id, status=status, error=error, warnings=warnings, finished_at=now()
    )
    if run.kind == "forecast":
        announce(connection, queue, model.id, describe_run(run, model.name))
    prune_runs(connection, model)
    _start_next_run(connection, queue, model, run.kind)
    log = _log.bind(run_id=run.id, model=model.name, kind=run.kind, run=run.number)
    after_commit(connection, lambda: log.info("run_finished", status=status, **run.counts))
    after_commit(connection, lambda: tell_of_end(RunName(model.name, run.kind, run.number)))
    return run
