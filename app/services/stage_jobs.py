"""Doing a stage that is a single job. Each step is safe to repeat."""

from sqlalchemy import Connection

from app.forecasting.results import Notice
from app.services.queue import JobQueue, StageJob
from app.services.runs import begin_next_stage, finish_run, lock_unfinished, mark_running
from app.services.stages import STAGES
from app.services.stages.stage import Save
from app.store.models import ModelRecord
from app.store.runs import RunRecord


def _lock_in_stage(connection: Connection, job: StageJob) -> tuple[ModelRecord, RunRecord] | None:
    locked = lock_unfinished(connection, job.run_id)
    return locked if locked and locked[1].stage == job.stage else None


def begin_stage(connection: Connection, job: StageJob) -> tuple[ModelRecord, RunRecord] | None:
    """The model and the run, unless the run has ended or is past this stage."""
    mark_running(connection, job.run_id)
    return _lock_in_stage(connection, job)


def complete_stage(connection: Connection, queue: JobQueue, job: StageJob, save: Save) -> None:
    if locked := _lock_in_stage(connection, job):
        save(connection)
        begin_next_stage(connection, queue, *locked)


def fail_stage(connection: Connection, queue: JobQueue, job: StageJob, error: Notice) -> None:
    if (locked := _lock_in_stage(connection, job)) is None:
        return
    (model, run), stage = locked, STAGES[job.stage]
    if stage.on_failure:
        stage.on_failure(connection, run, error)
    if stage.is_essential:
        finish_run(connection, queue, model, run, "failed", error)
    else:
        begin_next_stage(connection, queue, model, run)


def requeue_stage(connection: Connection, queue: JobQueue, job: StageJob) -> None:
    """Leave a stage that was interrupted to another process, if it is still wanted."""
    if _lock_in_stage(connection, job):
        queue.enqueue_stage(connection, job)
