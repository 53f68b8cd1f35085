"""Doing the same work for many series on several cores.

A batch has a thread for each core. Each in turn computes a series in this process, or hands a
parcel of series to a worker process. The outcome is the same either way.
"""

import contextvars
import heapq
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain, count, takewhile
from typing import Any, Generic, NamedTuple, TypeVar

import structlog

from app.errors import ForecastdError, TimeLimit
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.pipeline.cores import CORES, start_process
from app.forecasting.processes import ProcessDied, WorkerProcess, pickled
from app.settings import Limits

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

SMALL_SECONDS = 0.005  # A batch that takes less never leaves this process.
SMALL_COUNT = 50  # More series than this take longer, whatever their model.
PARCEL_SECONDS = 0.1  # Long beside the cost of a handover, and short beside a caller's patience.
POLL_SECONDS = 0.01
_CRASHED = (
    "The process died each time that it worked on this series, most likely for lack of memory. "
    "Give it more, or use a smaller model."
)

_log = structlog.get_logger()


def map_on_cores(
    work: Callable[[Item, Budget], Outcome],
    items: Sequence[Item],
    budget: Budget,
    *,
    failure: Callable[[Item, ForecastdError], Outcome],
    cores: int = 1,
    threads: int = 1,
    keep_going: Callable[[Outcome], bool] = lambda _: True,
) -> list[Outcome]:
    """`work` for each item, in order, each within the time that one series may take.

    `work` must be picklable, and goes to each process once. `failure` gives the outcome of an item
    for which `work` raised, or whose process died. `threads` says how many of the cores the work
    can use without processes, as when it is mostly kernels. `keep_going` sees each outcome. Once
    it returns False nothing more is begun, and the outcomes are those of the first items only.
    """
    batch = _Batch(work, failure, items, budget, cores, threads, keep_going)
    lanes, context = min(cores, len(items)), contextvars.copy_context()  # The log's request id.
    with CORES.sharing():
        map_on_threads(lambda lane: context.copy().run(batch.drive, lane), range(lanes), lanes)
    return [batch.outcomes[index] for index in takewhile(batch.outcomes.__contains__, count())]


def _attempt(
    work: Callable[[Item, Budget], Outcome],
    failure: Callable[[Item, ForecastdError], Outcome],
    item: Item,
    budget: Budget,
) -> Outcome:
    try:
        budget.check()
        return work(item, budget.for_one_series())
    except Exception as error:
        return failure(item, explained(error))


def explained(error: Exception) -> ForecastdError:
    """What a caller is told of an error in the work on one series."""
    if isinstance(error, ForecastdError):
        return error
    _log.exception("series_crashed")
    message = f"The computation failed unexpectedly ({type(error).__name__})."
    return ForecastdError(message, code="internal_error")


class _Answer(NamedTuple):
    outcomes: list[Any]  # Of a parcel's first items.
    seconds: float


class _Batch(Generic[Item, Outcome]):
    def __init__(
        self,
        work: Callable[[Item, Budget], Outcome],
        failure: Callable[[Item, ForecastdError], Outcome],
        items: Sequence[Item],
        budget: Budget,
        cores: int,
        threads: int,
        keep_going: Callable[[Outcome], bool],
    ) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self._work, self._failure, self._items, self._budget = work, failure, items, budget
        self._cores, self._threads, self._keep_going = cores, threads, keep_going
        self._small_until = time.monotonic() + SMALL_SECONDS * (len(items) <= SMALL_COUNT)
        self._waiting = list(range(len(items)))  # A heap, so that the first are done first.
        self._lock = threading.Lock()
        self._is_stopped = self._has_lane_left = False
        self._parcel_size = 1

    def drive(self, lane: int) -> None:
        """Lane 0 never waits for a core, so that a short call is not held up by a long one.

        Nor does a lane that still has work after another has left.
        """
        try:
            if lane >= self._threads:
                self._wait(self._small_until - time.monotonic())
            while self._waiting and not self._is_stopped:
                self._take_turn(lane)
        except BaseException:
            self._is_stopped = True
            raise
        finally:
            self._has_lane_left = True
            CORES.notify()

    def _wait(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        CORES.wait_until(lambda: self._has_lane_left or until(), seconds)

    def _has_share(self, lane: int) -> bool:
        return self._has_lane_left or lane < CORES.fair_share(self._cores)

    def _take_turn(self, lane: int) -> None:
        started = time.monotonic()
        if not self._has_share(lane):
            self._wait(POLL_SECONDS, until=partial(self._has_share, lane))
        elif CORES.own.acquire(blocking=False):
            try:
                self._compute_here()
            finally:
                CORES.own.release()
        elif started < self._small_until or self._cores == 1 or self._budget.seconds_left < 0:
            self._compute_here()
        elif process := CORES.borrow():
            try:
                self._compute_in(process, lane)
            finally:
                CORES.give_back(process)
        else:
            if lane < self._threads or self._has_lane_left:
                self._compute_here()
            else:
                self._wait(POLL_SECONDS, until=lambda: CORES.has_idle_process)
            CORES.note_shortage(time.monotonic() - started, self._cores)

    def _take(self, most: int) -> list[int]:
        with self._lock:
            # Parcels shrink towards the end, so that all cores finish together.
            size = min(most, -(-len(self._waiting) // (2 * self._cores)))
            return [heapq.heappop(self._waiting) for _ in range(size)]

    def _put_back(self, indices: Iterable[int]) -> None:
        with self._lock:
            for index in indices:
                heapq.heappush(self._waiting, index)

    def _keep(self, index: int, outcome: Outcome) -> None:
        self.outcomes[index] = outcome
        if not self._keep_going(outcome):
            self._is_stopped = True

    def _compute_here(self) -> None:
        for index in self._take(1):
            self._keep(index, _attempt(self._work, self._failure, self._items[index], self._budget))

    def _compute_in(self, process: WorkerProcess, lane: int) -> None:
        """While the lane has its share. One parcel is sent ahead, so the process never idles."""
        sent, work = deque[list[int]](), self._pickled_work
        try:
            while (parcel := self._next_parcel(lane, len(sent))) or sent:
                if parcel:
                    sent.append(parcel)
                    self._send(process, parcel, work)
                    work = b""
                else:
                    self._receive(process, sent[0])
                    sent.popleft()
        except TimeLimit:
            self._put_back(chain(*sent))  # They then fail here, at once.
        except ProcessDied:
            _log.warning("worker_process_died", series=sum(map(len, sent)))
            self._retry_each(chain(*sent))
        except BaseException:
            process.end()  # Or its next borrower would get these answers.
            raise

    def _next_parcel(self, lane: int, unanswered: int) -> list[int]:
        if self._is_stopped or self._budget.seconds_left < 0 or not self._has_share(lane):
            return []
        # A slow series, or one of the last, is better left to whichever core is free first.
        may_send_ahead = self._parcel_size > 1 and len(self._waiting) >= 2 * self._cores
        return self._take(self._parcel_size) if unanswered < (2 if may_send_ahead else 1) else []

    def _retry_each(self, indices: Iterable[int]) -> None:
        """One at a time, and not in this process, which the same series might kill."""
        process = None
        for index in indices:
            try:
                self._budget.check()
                process = process or start_process(self._budget)
                self._send(process, [index], self._pickled_work)
                self._receive(process, [index])
            except TimeLimit:
                self._put_back([index])
            except ProcessDied:
                process, error = None, ForecastdError(_CRASHED, code="crashed")
                self._keep(index, self._failure(self._items[index], error))
        if process:
            process.end()

    @cached_property
    def _pickled_work(self) -> bytes:
        shared = (self._work, self._failure, self._budget.limits)
        return pickled((*shared, structlog.contextvars.get_contextvars()))

    def _send(self, process: WorkerProcess, parcel: list[int], work: bytes) -> None:
        items = [self._items[index] for index in parcel]
        process.send(_do_parcel, work, items, self._budget.deadline[0])

    def _receive(self, process: WorkerProcess, parcel: list[int]) -> None:
        outcomes, seconds = process.receive(self._budget)
        self._parcel_size = max(1, int(PARCEL_SECONDS * len(outcomes) / seconds))
        self._put_back(parcel[len(outcomes) :])
        for index, outcome in zip(parcel, outcomes, strict=False):
            self._keep(index, outcome)


# In a worker process: what the parcels of the latest batch share.
_shared: tuple[Any, Any, Limits, dict[str, Any]]


def _do_parcel(pickled_work: bytes, items: list[Any], deadline: float) -> _Answer:
    """Without `pickled_work`, the work is that of the parcel before."""
    global _shared
    if pickled_work:
        _shared = pickle.loads(pickled_work)
    work, failure, limits, log_fields = _shared
    started, outcomes = time.monotonic(), []
    budget = Budget(limits, deadline - started)  # The clock is the machine's, not a process's.
    with structlog.contextvars.bound_contextvars(**log_fields):
        for item in items:
            outcomes.append(_attempt(work, failure, item, budget))
            if time.monotonic() - started > 2 * PARCEL_SECONDS:  # Slower than those before.
                break
    return _Answer(outcomes, time.monotonic() - started)
