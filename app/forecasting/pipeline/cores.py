"""The cores that all batches share: this process, and a worker process for each further core.

Much of a fit is Python, so threads alone would keep one core busy. The worker processes start only
once there has been enough work to be worth it, and nobody waits for them.
"""

import gc
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from app.forecasting.budget import Budget
from app.forecasting.pipeline.warm_up import warm_up
from app.forecasting.processes import IDLE_SECONDS, IdleProcesses, ProcessDied, WorkerProcess
from app.settings import Limits

START_AFTER_SECONDS = 0.3  # Of time in which a core went unused for want of a process.
RETRY_START_SECONDS = 60

_log = structlog.get_logger()


def _prepare() -> None:
    warm_up()
    gc.set_threshold(50_000, 20, 10)  # As in the service itself.
    gc.freeze()


def start_process(budget: Budget) -> WorkerProcess:
    """One that has loaded its kernels, which must not count against the time of a series."""
    try:
        process = WorkerProcess()
    except OSError as error:
        raise ProcessDied from error
    process.call(budget, _prepare)
    return process


class Cores:
    def __init__(self) -> None:
        self.own = threading.Lock()  # Held by a thread that computes in this process.
        self._idle = IdleProcesses()
        self._lock = threading.Condition()
        self._batches = 0
        self._busy = 0  # Processes that are starting or lent out.
        self._missed, self._last_miss, self._no_start_until = 0.0, 0.0, 0.0

    @contextmanager
    def sharing(self) -> Iterator[None]:
        """Count a batch among those that share the cores."""
        with self._lock:
            self._batches += 1
        try:
            yield
        finally:
            with self._lock:
                self._batches -= 1
                self._lock.notify_all()

    def fair_share(self, cores: int) -> int:
        return math.ceil(cores / max(self._batches, 1))

    @property
    def has_idle_process(self) -> bool:
        return bool(self._idle)

    def wait_until(self, is_ready: Callable[[], bool], seconds: float) -> None:
        """`is_ready` is asked when a batch ends, a process is given back, or `notify` is called."""
        with self._lock:
            self._lock.wait_for(is_ready, seconds)

    def notify(self) -> None:
        with self._lock:
            self._lock.notify_all()

    def borrow(self) -> WorkerProcess | None:
        with self._lock:
            process = self._idle.take()
            self._busy += process is not None
            return process

    def give_back(self, process: WorkerProcess | None) -> None:
        with self._lock:
            self._busy -= 1
            if process and not process.was_ended:
                self._idle.give_back(process)
                self._lock.notify_all()

    def note_shortage(self, seconds: float, cores: int) -> None:
        """Work found no idle process for so long. Start another, if that goes on."""
        now = time.monotonic()
        with self._lock:
            is_recent = now - self._last_miss < IDLE_SECONDS
            self._missed, self._last_miss = seconds + self._missed * is_recent, now
            is_worth_it = self._missed >= START_AFTER_SECONDS and now >= self._no_start_until
            if is_worth_it and self._busy + len(self._idle) < cores - 1:
                self._busy += 1
                threading.Thread(target=self._start, daemon=True).start()

    def _start(self) -> None:
        process = None
        try:
            process = start_process(Budget(Limits(), math.inf))
        except ProcessDied:
            _log.warning("worker_process_did_not_start")
            self._no_start_until = time.monotonic() + RETRY_START_SECONDS
        finally:
            self.give_back(process)


CORES = Cores()
