"""The job engine: DBOS queues in the service's own database, and the chores around them."""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from typing import Any

import structlog
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from sqlalchemy import create_engine, event
from sqlalchemy.exc import DBAPIError, OperationalError

from app.errors import CannotStart, Unavailable
from app.jobs import upkeep
from app.jobs.failures import settle_failed_jobs
from app.jobs.queues import (
    APPLICATION,
    CHUNK_JOB,
    COMPUTING,
    DELIVERIES,
    DELIVERY_JOB,
    PULL_JOB,
    STAGE_JOB,
    TRANSFERS,
    WORKFLOW_VERSION,
    Queues,
)
from app.jobs.worker import Worker
from app.services.queue import Chunk, StageJob
from app.services.schedules import fire_if_due
from app.settings import Settings
from app.store import executors
from app.store.database import Database, refuse_start_if_full
from app.store.folder import claim
from app.store.migrate import migrating
from app.store.schedules import due_model_ids
from app.store.sqlite import SqliteConnection
from app.store.tables import now

MAX_RECOVERIES = 2  # So DBOS hands a job back once three processes have died with it.
DELIVERY_SLOTS, TRANSFER_SLOTS = 8, 8
# On stopping, a series gets this long to finish, and a webhook's receiver that long to answer.
SERIES_GRACE_SECONDS, DRAIN_SECONDS = 3, 20

Chore = tuple[Callable[[], None], float]
"""Something to do again and again, and the seconds to pause in between."""

_log = structlog.get_logger()


class JobEngine(Queues):
    """DBOS is one per process, and so is this."""

    def __init__(
        self, settings: Settings, database: Database, kernels_ready: threading.Event
    ) -> None:
        super().__init__(database)
        self._settings, self._database = settings, database
        self._worker = Worker(settings, database, self, kernels_ready)
        self._id = uuid.uuid4().hex  # New at each start, so that no job's owner is mistaken.
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._resources = ExitStack()
        self._url = database.url.render_as_string(hide_password=False)

    def start(self) -> None:
        try:
            self._start()
        except DBAPIError as error:
            self.stop()
            refuse_start_if_full(error)
            cause = str(error.orig).partition("\n")[0]
            raise CannotStart(f"The job queues cannot be set up: {cause}.") from error

    def _start(self) -> None:
        settings, database, worker = self._settings, self._database, self._worker
        beat_seconds = settings.worker_timeout_seconds / 8
        # These must be on time, so they get a thread on which nothing waits for a lock.
        prompt: list[Chore] = [(worker.interrupt_ended_runs, 0.25)]
        recover = partial(upkeep.recover_from_the_dead, database, self._id)
        others: list[Chore] = [
            (recover, 60 if database.is_sqlite else beat_seconds),
            (self._fire_schedules, 1),
            (partial(settle_failed_jobs, database, self), beat_seconds),
            (partial(upkeep.prune, database), 60),
            (partial(upkeep.release_space, database), 5),
        ]
        if database.is_sqlite:
            self._resources.enter_context(claim(database.file))
            if not settings.threads:
                _log.warning(
                    "runs_will_wait", cause="FORECASTD_THREADS is 0, and SQLite admits no workers"
                )
        else:
            self._beat()
            prompt.append((self._beat, beat_seconds))
            others.append((self._set_slots, beat_seconds))
        self._repeat(prompt, until=self._stopped)
        # Once launched, DBOS would take a second to notice a new queue.
        # On PostgreSQL it takes a session's lock, which does not hold behind a pooler.
        with nullcontext() if database.is_sqlite else migrating(database):
            DBOS.migrate(self._url)
        self._set_slots()
        self._client.register_queue(DELIVERIES, worker_concurrency=DELIVERY_SLOTS)
        self._client.register_queue(TRANSFERS, partition_worker_concurrency=TRANSFER_SLOTS)
        self._launch()
        self._repeat(others, until=self._stopping)
        self._repeat([(worker.refill, 0)], until=self._stopping)

    def stop(self) -> None:
        """Take no more jobs, save the work under way, and leave the rest queued for others."""
        self._stopping.set()
        self._worker.drain()
        deadline = threading.Timer(SERIES_GRACE_SECONDS, self._worker.interrupt)
        deadline.start()
        wait = DRAIN_SECONDS if self._worker.is_busy else 0
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=wait)
        deadline.cancel()
        self._stopped.set()
        if not self._database.is_sqlite:
            with suppress(Unavailable), self._database.write() as connection:
                executors.retire(connection, self._id)
        self._resources.close()

    def _launch(self) -> None:
        DBOS(config=self._config())

        def register(name: str, job: Callable[..., None]) -> None:
            # A job learns from our tables how far it got, so one step is all it needs. It needs
            # that one, since DBOS lets only a step queue further jobs in a transaction.
            @DBOS.step(name=name)
            def step(*arguments: object) -> None:
                job(*arguments)

            @DBOS.workflow(name=name, max_recovery_attempts=MAX_RECOVERIES)
            def workflow(*arguments: object) -> None:
                step(*arguments)

        register(CHUNK_JOB, lambda *chunk: self._worker.do_chunk(Chunk(*chunk)))
        register(STAGE_JOB, lambda *job: self._worker.do_stage(StageJob(*job)))
        register(PULL_JOB, self._worker.do_pull)
        register(DELIVERY_JOB, self._worker.deliver)
        for_runs = [COMPUTING, TRANSFERS] if self._settings.threads else []
        DBOS.listen_queues([*for_runs, DELIVERIES])
        DBOS.launch()

    def _config(self) -> DBOSConfig:
        config: DBOSConfig = {
            "name": APPLICATION,
            "application_version": WORKFLOW_VERSION,
            "executor_id": self._id,
            "serializer": DBOSPortableJSONSerializer(),
            "enable_otlp": False,
            # It serves messages between workflows, which we lack. `DBOS.migrate` cannot be told
            # so, and adds a trigger that then never fires.
            "use_listen_notify": False,
            "sys_db_idle_transaction_timeout_sec": 30,
            "log_level": "WARNING",
        }
        if not self._database.is_sqlite:
            return config | {"system_database_url": self._url}
        options = {"factory": SqliteConnection, "isolation_level": "IMMEDIATE"}
        engine = create_engine(self._url, connect_args=options)
        event.listen(engine, "connect", _skip_syncing)
        self._resources.callback(engine.dispose)
        return config | {"system_database_engine": engine}

    def _beat(self) -> None:
        settings = self._settings
        with self._database.write() as connection:
            executors.renew(connection, self._id, settings.threads, settings.worker_timeout_seconds)

    def _set_slots(self) -> None:
        """DBOS gives every process the same number of slots, whereas machines differ.

        So the smallest sets the number, and a larger one puts several cores on each chunk.
        """
        if not (threads := self._settings.threads):
            return
        slots = threads
        if not self._database.is_sqlite:
            with self._database.autocommit() as connection:
                slots = min(filter(None, [threads, *executors.living(connection).values()]))
        queue = self._client.retrieve_queue(COMPUTING)
        if queue is None or queue.worker_concurrency != slots:
            # Polls only find what other processes queued, since our own jobs wake the queue.
            interval = 1 if self._database.is_sqlite else 0.2
            self._client.register_queue(
                COMPUTING, worker_concurrency=slots, polling_interval_sec=interval
            )

    def _fire_schedules(self) -> None:
        with self._database.autocommit() as connection:
            due = due_model_ids(connection)
        for model_id in due:
            if not self._stopping.is_set():
                self._attempt(partial(self._fire, model_id))

    def _fire(self, model_id: int) -> None:
        with self._database.write() as connection:
            fire_if_due(connection, self, model_id, now())

    def _repeat(self, chores: Sequence[Chore], until: threading.Event) -> None:
        """Do the chores on a new thread, each at once and then again after its pause."""

        def loop() -> None:
            due = [0.0] * len(chores)
            while not until.wait(min(due) - time.monotonic()):
                index = due.index(min(due))
                chore, pause = chores[index]
                self._attempt(chore)
                due[index] = time.monotonic() + pause

        threading.Thread(target=loop, daemon=True).start()

    def _attempt(self, chore: Callable[[], None]) -> None:
        try:
            chore()
        except (Unavailable, OperationalError):
            _log.debug("chore_postponed")
        except Exception:
            if not self._stopping.is_set():
                _log.exception("chore_failed")


def _skip_syncing(connection: Any, _record: Any) -> None:
    """If a power cut loses DBOS's last notes of who has which job, those jobs just run again."""
    connection.execute("PRAGMA synchronous=NORMAL")
