"""What DBOS leaves to us: noticing dead processes, and pruning."""

import time

import structlog
from dbos import DBOS, WorkflowStatus

from app.services.webhooks import LOG_LIFETIME
from app.store import executors
from app.store.database import Database
from app.store.tables import now
from app.store.webhooks import delete_attempts_until

BATCH = 500

_log = structlog.get_logger()


def _jobs(status: str, limit: int | None = None) -> list[WorkflowStatus]:
    return DBOS.list_workflows(status=status, limit=limit, load_input=False, load_output=False)


def recover_from_the_dead(database: Database, own_id: str) -> None:
    """Queue again the jobs that belong to processes that have died."""
    # Owners first: a process sends its first heartbeat before it takes any job.
    owners = {job.executor_id for job in _jobs("PENDING") if job.executor_id} - {own_id}
    if owners and not database.is_sqlite:  # There, the lock on the file says that we are alone.
        with database.read() as connection:
            living = executors.living(connection)
        # If our own heartbeat has expired, the fault is likelier the database's than theirs.
        owners = owners - living.keys() if own_id in living else set()
    if owners and (recovered := DBOS.recover_workflows(list(owners))):
        _log.warning("jobs_recovered", jobs=len(recovered), processes=len(owners))


def prune(database: Database) -> None:
    """All that users see of a job is in our tables, so DBOS need not remember finished ones."""
    while finished := _jobs("SUCCESS", limit=BATCH):
        DBOS.delete_workflows([job.workflow_id for job in finished])
        if len(finished) < BATCH:
            break
    with database.write() as connection:
        delete_attempts_until(connection, now() - LOG_LIFETIME)


def release_space(database: Database) -> None:
    """In steps, so that other writers get their turn, and not for long, as other chores wait."""
    end = time.monotonic() + 1
    while database.release_space() and time.monotonic() < end:
        pass
