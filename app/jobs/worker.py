"""What this process does with the jobs that it is handed."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TypeVar

import structlog
from sqlalchemy import Connection

from app.errors import ForecastdError, Unavailable
from app.forecasting.results import notice
from app.jobs.queues import COMPUTING, DELIVERIES, TRANSFERS, queue_of, wake
from app.jobs.read_write_lock import ReadWriteLock
from app.jobs.turns import Turns
from app.outbound.targets import Targets
from app.outbound.webhooks import Outcome, send
from app.services.chunks import begin_isolated_retry, plan_slice, record_results
from app.services.pulling import do_pull
from app.services.pulls import begin_pull, complete_pull, enqueue_pull, fail_pull
from app.services.queue import Chunk, JobQueue, StageJob
from app.services.runs import mark_running
from app.services.slices import Task, compute_slice
from app.services.stage_jobs import begin_stage, complete_stage, fail_stage, requeue_stage
from app.services.stages import STAGES
from app.services.stages.stage import StageContext
from app.services.webhooks import record_attempt, signing_secrets
from app.settings import Settings
from app.store.database import Database
from app.store.runs import unfinished_among
from app.store.webhooks import find_planned

Answer = TypeVar("Answer")

MAX_RETRY_SECONDS = 2.0


class Worker:
    """Every job can be repeated, and commits its effects together with the jobs that follow."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        queue: JobQueue,
        kernels_ready: threading.Event,
    ) -> None:
        self._settings, self._database, self._queue = settings, database, queue
        self._kernels_ready = kernels_ready
        self._targets = Targets(settings.webhook_allow)
        self._tasks: set[Task] = set()
        self._deliveries: set[int] = set()
        self._cores = ReadWriteLock()
        # Chunks that read SQLite together only take the GIL from each other, and all start late.
        self._reading = threading.Lock() if database.is_sqlite else nullcontext()
        self._turns = Turns(settings.threads)
        self._is_draining = False
        self._job_ended = threading.Event()
        self._freed: set[str] = set()  # The queues in which a job has lately ended.

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks or self._deliveries)

    def do_chunk(self, chunk: Chunk) -> None:
        with self._task(chunk.run_id, COMPUTING, is_isolated=chunk.is_isolated) as task:
            if chunk.is_isolated and not self._write(begin_isolated_retry, self._queue, chunk):
                return
            with self._reading:
                planned = self._read(plan_slice, chunk)
            if planned is None:
                return
            batch, compute = planned
            if batch.run.status == "queued":
                self._write(mark_running, chunk.run_id)
            with self._turns.take(task) as pass_on:
                rows = compute_slice(task, batch, compute, self._settings.threads, pass_on)
            self._write(record_results, self._queue, chunk, rows)

    def do_stage(self, job: StageJob) -> None:
        with self._task(job.run_id, queue_of(job)) as task:
            if task.is_ending:
                self._write(requeue_stage, self._queue, job)
            elif found := self._write(begin_stage, job):
                model, run = found
                context = StageContext(
                    model=model,
                    run=run,
                    database=self._database,
                    settings=self._settings,
                    queue=self._queue,
                    budget=task.budget,
                )
                self._work_and_save(job, context, task)

    def _work_and_save(self, job: StageJob, context: StageContext, task: Task) -> None:
        try:
            save = self._retry(partial(STAGES[job.stage].work, context))
            task.budget.check()
            self._write(complete_stage, self._queue, job, save)
        except ForecastdError as error:
            if task.is_interrupted or isinstance(error, Unavailable):
                self._write(requeue_stage, self._queue, job)
            else:
                self._write(fail_stage, self._queue, job, notice(error.code, error.message))

    def do_pull(self, pull_id: int) -> None:
        with self._task(None, TRANSFERS) as task:
            try:
                if plan := self._write(begin_pull, pull_id):
                    self._write(complete_pull, pull_id, do_pull(plan, self._settings, task.budget))
            except ForecastdError as error:
                if task.is_interrupted or isinstance(error, Unavailable):
                    self._write(enqueue_pull, self._queue, pull_id)
                else:
                    self._write(fail_pull, pull_id, notice(error.code, error.message))

    def deliver(self, delivery_id: int) -> None:
        self._deliveries.add(delivery_id)
        try:
            if (planned := self._read(find_planned, delivery_id)) is None:
                return
            delivery, webhook = planned
            if webhook.disabled:
                outcome = Outcome(None, "Not sent, since the receiver had answered 410.")
            else:
                secrets, message_id = signing_secrets(webhook), delivery.message_id
                outcome = send(webhook.url, secrets, message_id, delivery.payload, self._targets)
            self._write(record_attempt, self._queue, delivery, webhook, outcome)
        finally:
            self._deliveries.discard(delivery_id)
            self._free_slot(DELIVERIES)

    @contextmanager
    def _task(self, run_id: int | None, queue: str, *, is_isolated: bool = False) -> Iterator[Task]:
        self._tasks.add(task := Task(run_id, self._settings))
        try:
            place: AbstractContextManager[None] = nullcontext()
            if queue == COMPUTING:
                # Compiling must not count against the time of the first series.
                while not (self._is_draining or self._kernels_ready.wait(0.2)):
                    pass
                place = self._cores.alone() if is_isolated else self._cores.shared()
            if self._is_draining:
                task.wind_up()
            with place, structlog.contextvars.bound_contextvars(run_id=run_id):
                yield task
        finally:
            self._tasks.remove(task)
            self._free_slot(queue)

    def _read(self, action: Callable[..., Answer], *arguments: object) -> Answer:
        return self._retry(partial(_within, self._database.read, action, *arguments))

    def _write(self, action: Callable[..., Answer], *arguments: object) -> Answer:
        return self._retry(partial(_within, self._database.write, action, *arguments))

    def _retry(self, action: Callable[[], Answer]) -> Answer:
        """Wait for the end of an outage or a full disk, for as long as the process lives."""
        pause = 0.1
        while True:
            try:
                return action()
            except Unavailable:
                if self._is_draining:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, MAX_RETRY_SECONDS)

    def _free_slot(self, queue: str) -> None:
        self._freed.add(queue)
        self._job_ended.set()

    def refill(self) -> None:
        """Wait for a job to end, and have the next one fetched.

        DBOS would leave the slot empty until its next poll. It frees the slot a moment after the
        job returns and does not say when, so the queue is woken several times.
        """
        self._job_ended.wait()
        self._job_ended.clear()
        queues, pause = list(self._freed), 0.002
        while pause < 0.5:
            is_restarting = self._job_ended.wait(pause)
            for queue in queues:
                wake(queue)
            if is_restarting:
                return
            pause *= 2
        self._freed.difference_update(queues)

    def interrupt_ended_runs(self) -> None:
        """Stop work on runs that were cancelled or deleted, through whichever process."""
        if tasks := {task: task.run_id for task in list(self._tasks) if task.run_id}:
            with self._database.autocommit() as connection:
                wanted = unfinished_among(connection, set(tasks.values()))
            for task, run_id in tasks.items():
                if run_id not in wanted:
                    task.interrupt()

    def drain(self) -> None:
        self._is_draining = True
        for task in list(self._tasks):
            task.wind_up()

    def interrupt(self) -> None:
        for task in list(self._tasks):
            task.interrupt()


def _within(
    connect: Callable[[], AbstractContextManager[Connection]],
    action: Callable[..., Answer],
    *arguments: object,
) -> Answer:
    with connect() as connection:
        return action(connection, *arguments)
