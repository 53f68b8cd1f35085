"""What DBOS leaves to us: noticing dead processes, settling failed jobs, and pruning."""

from typing import Any

import structlog
from dbos import DBOS, WorkflowStatus
from sqlalchemy import Connection

from app.errors import Unavailable
from app.jobs.queues import CHUNKS
from app.outbound.webhooks import Outcome
from app.services.chunks import give_up, isolate_crash
from app.services.queue import Chunk, JobQueue
from app.services.webhooks import LOG_LIFETIME, record_attempt
from app.store import executors
from app.store.database import Database
from app.store.deliveries import delete_attempts_until, find_planned
from app.store.tables import now

BATCH = 500

_log = structlog.get_logger()


def _jobs(status: str, limit: int | None = None) -> list[WorkflowStatus]:
    return DBOS.list_workflows(status=status, limit=limit, load_input=False, load_output=False)


def recover_from_the_dead(database: Database, own_id: str) -> None:
    """Queue again the jobs that are in the hands of processes that no longer live."""
    # Owners first: a process gives its first sign of life before it takes any job.
    owners = {job.executor_id for job in _jobs("PENDING") if job.executor_id} - {own_id}
    if owners and not database.is_sqlite:  # There, the lock on the file says that we are alone.
        with database.read() as connection:
            living = executors.living(connection)
        # If our own sign of life has lapsed, the fault is likelier the database's than theirs.
        owners = owners - living.keys() if own_id in living else set()
    if owners and (recovered := DBOS.recover_workflows(list(owners))):
        _log.warning("jobs_recovered", jobs=len(recovered), processes=len(owners))


def settle_failed_jobs(database: Database, queue: JobQueue) -> None:
    """DBOS drops a job that raised or that outlived too many processes. Its run would hang."""
    for job in DBOS.list_workflows(status=["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"], limit=BATCH):
        if job.input:  # Else another process is deleting it.
            with database.write() as connection:
                _settle(connection, queue, job, *job.input["args"])
            DBOS.delete_workflow(job.workflow_id)


def _settle(connection: Connection, queue: JobQueue, job: WorkflowStatus, *arguments: Any) -> None:
    fault = getattr(job.error, "name", type(job.error).__name__)
    if job.name != CHUNKS:
        if row := find_planned(connection, *arguments):
            outcome = Outcome(None, "The service failed during this attempt.")
            record_attempt(connection, queue, row, outcome)
    elif job.status != "ERROR":
        isolate_crash(connection, queue, Chunk(*arguments))
    elif fault == Unavailable.__name__:  # Its process was told to stop during an outage.
        queue.enqueue_chunk(connection, Chunk(*arguments))
    else:
        give_up(connection, queue, Chunk(*arguments), fault)


def prune(database: Database) -> None:
    """All that users see of a job is in our tables, so DBOS need not remember finished ones."""
    while finished := _jobs("SUCCESS", limit=BATCH):
        DBOS.delete_workflows([job.workflow_id for job in finished])
        if len(finished) < BATCH:
            break
    with database.write() as connection:
        delete_attempts_until(connection, now() - LOG_LIFETIME)
