"""The DBOS queues, and putting jobs on them."""

from contextlib import suppress

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_error
from sqlalchemy import Connection

from app.services.queue import Chunk
from app.store.database import Database, after_commit

APPLICATION = "forecastd"
# DBOS's default, a hash of the source, would strand queued work at every upgrade.
WORKFLOW_VERSION = "1"
# Each queue has one workflow, of the same name.
CHUNKS, DELIVERIES = "chunks", "deliveries"


def wake(queue: str) -> None:
    """Have this process look at a queue now. DBOS refuses if it takes no part in that queue."""
    with suppress(dbos_error.DBOSException):
        DBOS.wake_queue(queue)


class Queues:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )

    def enqueue_chunk(self, connection: Connection, chunk: Chunk) -> None:
        self._enqueue(connection, _options(CHUNKS) | {"priority": chunk.turn}, *chunk)

    def enqueue_delivery(self, connection: Connection, delivery_id: int, delay: float) -> None:
        options = _options(DELIVERIES)
        if delay:
            options["delay_seconds"] = delay
        self._enqueue(connection, options, delivery_id)

    def _enqueue(self, connection: Connection, options: EnqueueOptions, *arguments: int) -> None:
        self._client.enqueue_in_transaction(connection, options, *arguments)
        after_commit(connection, lambda: wake(options["queue_name"]))


def _options(queue: str) -> EnqueueOptions:
    return {"workflow_name": queue, "queue_name": queue, "app_version": WORKFLOW_VERSION}
