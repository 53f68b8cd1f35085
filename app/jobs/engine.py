"""The job engine: DBOS queues in the service's own database."""

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection

from app.services.chunks import work_on
from app.services.runs import Chunk
from app.settings import Settings
from app.store.database import Database, after_commit

NAME = "forecastd"
# DBOS's default, a hash of the source, would strand queued work at every upgrade.
WORKFLOW_VERSION = "1"
FITS = "fits"


class JobEngine:
    """DBOS is one per process, and so is this."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=NAME,
            lazy=True,
        )

    def start(self) -> None:
        DBOS(
            config={
                "name": NAME,
                "system_database_url": self._database.url.render_as_string(hide_password=False),
                "application_version": WORKFLOW_VERSION,
                "serializer": DBOSPortableJSONSerializer(),
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="work_on_chunk")
        def work_on_chunk(*chunk: int) -> None:
            work_on(self._database, self, Chunk(*chunk), self._settings)

        @DBOS.workflow(name="chunk", max_recovery_attempts=3)
        def chunk_workflow(*chunk: int) -> None:
            work_on_chunk(*chunk)

        DBOS.listen_queues([FITS] if self._settings.threads else [])
        DBOS.launch()
        DBOS.register_queue(
            FITS, worker_concurrency=self._settings.threads or 1, polling_interval_sec=0.05
        )

    def stop(self) -> None:
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=5)

    def enqueue_chunk(self, connection: Connection, chunk: Chunk) -> None:
        options: EnqueueOptions = {
            "workflow_name": "chunk",
            "queue_name": FITS,
            "app_version": WORKFLOW_VERSION,
            "priority": chunk.turn,
        }
        self._client.enqueue_in_transaction(connection, options, *chunk)
        after_commit(connection, lambda: DBOS.wake_queue(FITS))
