"""What this process does with the jobs that it is handed."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

import structlog
from sqlalchemy import Connection

from app.errors import Unavailable
from app.jobs.queues import CHUNKS, DELIVERIES, wake
from app.jobs.read_write_lock import ReadWriteLock
from app.outbound.targets import Targets
from app.outbound.webhooks import Outcome, send
from app.services.chunks import Slice, begin_trial, mark_running, plan_slice
from app.services.queue import Chunk, JobQueue
from app.services.runs import record_results
from app.services.webhooks import record_attempt, signing_secrets
from app.settings import Settings
from app.store.database import Database
from app.store.deliveries import find_planned
from app.store.runs import unfinished_among

Answer = TypeVar("Answer")

MAX_RETRY_SECONDS = 2.0


class Worker:
    """Every job can be repeated, and commits its effects together with the jobs that follow."""

    def __init__(self, settings: Settings, database: Database, queue: JobQueue) -> None:
        self._settings, self._database, self._queue = settings, database, queue
        self._targets = Targets(settings.webhook_allow)
        self._slices: set[Slice] = set()
        self._deliveries: set[int] = set()
        self._lock = ReadWriteLock()
        self._is_draining = False
        self._freed = {CHUNKS: threading.Event(), DELIVERIES: threading.Event()}
        self.threads_per_chunk = 1

    @property
    def is_busy(self) -> bool:
        return bool(self._slices or self._deliveries)

    def work_on(self, chunk: Chunk, kernels_ready: threading.Event) -> None:
        self._slices.add(turn := Slice(chunk, self._settings))
        try:
            # Compiling must not count against the time of the first series.
            while not (self._is_draining or kernels_ready.wait(0.2)):
                pass
            if self._is_draining:
                turn.wind_up()
            place = self._lock.alone if chunk.is_suspect else self._lock.shared
            with place(), structlog.contextvars.bound_contextvars(run_id=chunk.run_id):
                self._take(turn)
        finally:
            self._slices.remove(turn)
            self._freed[CHUNKS].set()

    def _take(self, turn: Slice) -> None:
        read, write = self._database.read, self._database.write
        if turn.chunk.is_suspect and not self._retry(write, begin_trial, self._queue, turn.chunk):
            return
        if (plan := self._retry(read, plan_slice, turn.chunk)) is None:
            return
        if plan.run.status == "queued":
            self._retry(write, mark_running, plan.run)
        rows = turn.compute(plan, self.threads_per_chunk)
        self._retry(write, record_results, self._queue, plan.run, turn.chunk, rows)

    def deliver(self, delivery_id: int) -> None:
        self._deliveries.add(delivery_id)
        try:
            if (row := self._retry(self._database.autocommit, find_planned, delivery_id)) is None:
                return
            if row.disabled:
                outcome = Outcome(None, "Not sent, since the receiver had answered 410.")
            else:
                secrets = signing_secrets(row)
                outcome = send(row.url, secrets, row.message_id, row.payload, self._targets)
            self._retry(self._database.write, record_attempt, self._queue, row, outcome)
        finally:
            self._deliveries.discard(delivery_id)
            self._freed[DELIVERIES].set()

    def _retry(
        self,
        connect: Callable[[], AbstractContextManager[Connection]],
        action: Callable[..., Answer],
        *arguments: object,
    ) -> Answer:
        """Sit out an outage or a full disk, for as long as the process lives."""
        pause = 0.1
        while True:
            try:
                with connect() as connection:
                    return action(connection, *arguments)
            except Unavailable:
                if self._is_draining:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, MAX_RETRY_SECONDS)

    def refill(self, queue: str) -> None:
        """Wait for a job to end, and have the next one fetched.

        DBOS would leave the slot empty until its next poll. It frees the slot a moment after the
        job returns and does not say when, so the queue is woken several times.
        """
        freed, pause = self._freed[queue], 0.002
        freed.wait()
        freed.clear()
        while pause < 0.5 and not freed.wait(pause):
            wake(queue)
            pause *= 2

    def interrupt_ended_runs(self) -> None:
        """Stop work on runs that were cancelled or deleted, through whichever process."""
        if slices := list(self._slices):
            with self._database.autocommit() as connection:
                wanted = unfinished_among(connection, {turn.chunk.run_id for turn in slices})
            for turn in slices:
                if turn.chunk.run_id not in wanted:
                    turn.interrupt()

    def drain(self) -> None:
        self._is_draining = True
        for turn in list(self._slices):
            turn.wind_up()

    def interrupt(self) -> None:
        for turn in list(self._slices):
            turn.interrupt()
