"""The DBOS queues, and putting jobs on them."""

from contextlib import suppress

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_error
from sqlalchemy import Connection

from app.services.queue import Chunk, StageJob
from app.services.stages import STAGES
from app.store.database import Database, after_commit
from app.store.runs import find_run

APPLICATION = "forecastd"
# DBOS's default, a hash of the source, would strand queued work at every upgrade. Queued jobs also
# hold the names below, so those cannot change.
WORKFLOW_VERSION = "1"
CHUNK_JOB, STAGE_JOB, PULL_JOB, DELIVERY_JOB = "chunks", "stages", "pulls", "deliveries"
# Jobs that compute; pulls and publications; webhooks. Transfers are partitioned by connection, so
# that a slow one takes only its own slots.
COMPUTING, TRANSFERS, DELIVERIES = "chunks", "transfers", "deliveries"


def wake(queue: str) -> None:
    """Have this process look at a queue now. DBOS refuses if it takes no part in that queue."""
    with suppress(dbos_error.DBOSException):
        DBOS.wake_queue(queue)


def queue_of(job: StageJob) -> str:
    return TRANSFERS if STAGES[job.stage].peer else COMPUTING


class Queues:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )

    def enqueue_chunk(self, connection: Connection, chunk: Chunk) -> None:
        options = _options(CHUNK_JOB, COMPUTING) | {"priority": chunk.priority}
        self._enqueue(connection, options, *chunk)

    def enqueue_stage(self, connection: Connection, job: StageJob) -> None:
        """It has no priority, which puts it ahead of all chunks: its whole run waits for it."""
        options = _options(STAGE_JOB, queue_of(job))
        if (peer := STAGES[job.stage].peer) and (run := find_run(connection, job.run_id)):
            options["queue_partition_key"] = f"{job.stage}/{peer(connection, run)}"
        self._enqueue(connection, options, *job)

    def enqueue_pull(self, connection: Connection, pull_id: int, source: str) -> None:
        options = _options(PULL_JOB, TRANSFERS) | {"queue_partition_key": f"pull/{source}"}
        self._enqueue(connection, options, pull_id)

    def enqueue_delivery(self, connection: Connection, delivery_id: int, delay: float) -> None:
        options = _options(DELIVERY_JOB, DELIVERIES)
        if delay:
            options["delay_seconds"] = delay
        self._enqueue(connection, options, delivery_id)

    def _enqueue(self, connection: Connection, options: EnqueueOptions, *arguments: object) -> None:
        self._client.enqueue_in_transaction(connection, options, *arguments)
        after_commit(connection, lambda: wake(options["queue_name"]))


def _options(job: str, queue: str) -> EnqueueOptions:
    return {"workflow_name": job, "queue_name": queue, "app_version": WORKFLOW_VERSION}
