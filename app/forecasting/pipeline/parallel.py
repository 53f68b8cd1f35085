"""Doing the same work for many series on several cores.

A batch has a thread for each core. Each in turn computes a series in this process, or hands a
parcel of series to a worker process. The outcome is the same either way.
"""

import contextvars
import heapq
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import count, takewhile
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
PARCEL_SECONDS = 0.1  # Long beside the cost of a handover, and short beside a caller's patience.
POLL_SECONDS = 0.01
_CRASHED = (
    "The process died each time that it worked on this series, most likely for lack of memory. "
    "Give it more, or use a smaller model."
)

_batch_numbers = count()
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
    indices: list[int]
    outcomes: bytes  # Pickled.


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
        self._number, self._started = next(_batch_numbers), time.monotonic()
        self._waiting = list(range(len(items)))  # A heap, so that the first are done first.
        self._lock, self._lane_left = threading.Lock(), threading.Event()
        self._is_stopped = False
        self._parcel_size = 1
        self._informed: set[WorkerProcess] = set()

    def drive(self, lane: int) -> None:
        """Lane 0 never waits for a core, so that a short call is not held up by a long one.

        Nor does a lane that still has work after another has left.
        """
        unread: list[_Answer] = []
        try:
            if lane >= self._threads:
                self._lane_left.wait(SMALL_SECONDS)
            while self._waiting and not self._is_stopped:
                self._take_turn(lane, unread)
            self._read(unread)
        except BaseException:
            self._is_stopped = True
            raise
        finally:
            self._lane_left.set()

    def _take_turn(self, lane: int, unread: list[_Answer]) -> None:
        started, is_last = time.monotonic(), self._lane_left.is_set()
        is_small = started - self._started < SMALL_SECONDS
        if lane >= CORES.fair_share(self._cores) and not is_last:
            self._lane_left.wait(POLL_SECONDS)
        elif CORES.own.acquire(blocking=False):
            try:
                self._compute_here()
            finally:
                CORES.own.release()
        elif is_small or self._cores == 1 or self._budget.seconds_left < 0:
            self._compute_here()
        elif process := CORES.borrow():
            try:
                return self._compute_in(process, unread)
            finally:
                CORES.give_back(process)
        else:
            if lane < self._threads or is_last:
                self._compute_here()
            else:
                self._lane_left.wait(POLL_SECONDS)
            CORES.note_shortage(time.monotonic() - started, self._cores)
        return self._read(unread)

    def _take(self, most: int) -> list[int]:
        with self._lock:
            # Parcels shrink towards the end, so that all cores finish together.
            size = min(most, -(-len(self._waiting) // (2 * self._cores)))
            return [heapq.heappop(self._waiting) for _ in range(size)]

    def _put_back(self, indices: Sequence[int]) -> None:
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

    def _compute_in(self, process: WorkerProcess, unread: list[_Answer]) -> None:
        """The last answer is read while the process works on the next parcel, so it never idles."""
        parcel, started = self._take(self._parcel_size), time.monotonic()
        try:
            answer = self._send(process, parcel, unread)
        except TimeLimit:
            self._put_back(parcel)  # They then fail here, at once.
        except ProcessDied:
            _log.warning("worker_process_died", series=len(parcel))
            self._retry_each(parcel)
        else:
            unread.append(answer)
            self._put_back(parcel[len(answer.indices) :])
            rate = len(answer.indices) / (time.monotonic() - started)
            self._parcel_size = max(1, int(PARCEL_SECONDS * rate))

    def _read(self, unread: list[_Answer]) -> None:
        while unread:
            indices, outcomes = unread.pop()
            for index, outcome in zip(indices, pickle.loads(outcomes), strict=True):
                self._keep(index, outcome)

    def _retry_each(self, parcel: Sequence[int]) -> None:
        """One at a time, and not in this process, which the same series might kill."""
        process = None
        for index in parcel:
            try:
                self._budget.check()
                process = process or start_process(self._budget)
                self._read([self._send(process, [index], [])])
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

    def _send(self, process: WorkerProcess, parcel: list[int], unread: list[_Answer]) -> _Answer:
        work = None if process in self._informed else self._pickled_work
        self._informed.add(process)
        items = {index: self._items[index] for index in parcel}
        arguments = (self._number, work, items, self._budget.deadline[0])
        read = partial(self._read, unread)
        if answer := process.call(self._budget, _do_parcel, *arguments, meanwhile=read):
            return answer
        self._informed.remove(process)
        return self._send(process, parcel, unread)


# In a worker process: what the latest batches share among their parcels, by their numbers.
_shared: dict[int, tuple[Any, Any, Limits, dict[str, Any]]] = {}
_BATCHES_KEPT = 4


def _do_parcel(
    batch: int, pickled_work: bytes | None, items: dict[int, Any], deadline: float
) -> _Answer | None:
    """The outcomes of the first items, or None if the batch's work has to be sent again."""
    if pickled_work:
        _shared[batch] = pickle.loads(pickled_work)
        for old in list(_shared)[:-_BATCHES_KEPT]:
            del _shared[old]
    if batch not in _shared:
        return None
    work, failure, limits, log_fields = _shared[batch]
    started, outcomes = time.monotonic(), []
    budget = Budget(limits, deadline - started)  # The clock is the machine's, not a process's.
    with structlog.contextvars.bound_contextvars(**log_fields):
        for item in items.values():
            outcomes.append(_attempt(work, failure, item, budget))
            if time.monotonic() - started > 2 * PARCEL_SECONDS:  # Slower than those before.
                break
    return _Answer(list(items)[: len(outcomes)], pickled(outcomes))
