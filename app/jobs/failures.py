"""What becomes of a job that DBOS has given up. Without this, its run would hang."""

from collections.abc import Callable
from typing import Any

from dbos import DBOS, WorkflowStatus
from sqlalchemy import Connection

from app.errors import Unavailable
from app.forecasting.results import Notice, notice
from app.jobs.queues import CHUNK_JOB, DELIVERY_JOB, PULL_JOB, STAGE_JOB
from app.outbound.webhooks import Outcome
from app.services.chunks import fail_chunk, isolate_crash
from app.services.pulls import enqueue_pull, fail_pull
from app.services.queue import Chunk, JobQueue, StageJob
from app.services.stage_jobs import fail_stage, requeue_stage
from app.services.webhooks import record_attempt
from app.store.database import Database
from app.store.webhooks import find_planned

BATCH = 500
# A job lets this out only if its process is told to stop during an outage.
_OUTAGE = Unavailable.__name__

Fault = str | None
"""The name of the exception that a job raised, or None if too many processes died with it."""


def _explained(fault: Fault, work: str) -> Notice:
    if fault is None:
        message = (
            f"The process died each time that it worked on the {work}, most likely for lack of "
            "memory. Give it more."
        )
        return notice("crashed", message)
    message = f"The {work} failed unexpectedly ({fault}). The service's log says where."
    return notice("internal_error", message)


def _chunk_failed(connection: Connection, queue: JobQueue, fault: Fault, *arguments: Any) -> None:
    chunk = Chunk(*arguments)
    if fault is None:
        isolate_crash(connection, queue, chunk)
    elif fault == _OUTAGE:
        queue.enqueue_chunk(connection, chunk)
    else:
        fail_chunk(connection, queue, chunk, _explained(fault, "run"))


def _stage_failed(connection: Connection, queue: JobQueue, fault: Fault, *arguments: Any) -> None:
    job = StageJob(*arguments)
    if fault == _OUTAGE:
        requeue_stage(connection, queue, job)
    else:
        fail_stage(connection, queue, job, _explained(fault, f"stage {job.stage}"))


def _pull_failed(connection: Connection, queue: JobQueue, fault: Fault, pull_id: int) -> None:
    if fault == _OUTAGE:
        enqueue_pull(connection, queue, pull_id)
    else:
        fail_pull(connection, pull_id, _explained(fault, "pull"))


def _delivery_failed(connection: Connection, queue: JobQueue, _: Fault, delivery_id: int) -> None:
    if planned := find_planned(connection, delivery_id):
        outcome = Outcome(None, "The service failed during this attempt.")
        record_attempt(connection, queue, *planned, outcome)


HANDLERS: dict[str, Callable[..., None]] = {
    CHUNK_JOB: _chunk_failed,
    STAGE_JOB: _stage_failed,
    PULL_JOB: _pull_failed,
    DELIVERY_JOB: _delivery_failed,
}


def _fault_of(job: WorkflowStatus) -> Fault:
    return getattr(job.error, "name", type(job.error).__name__) if job.status == "ERROR" else None


def settle_failed_jobs(database: Database, queue: JobQueue) -> None:
    for job in DBOS.list_workflows(status=["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"], limit=BATCH):
        if job.input:  # Else another process is deleting it.
            with database.write() as connection:
                HANDLERS[job.name](connection, queue, _fault_of(job), *job.input["args"])
            DBOS.delete_workflow(job.workflow_id)
