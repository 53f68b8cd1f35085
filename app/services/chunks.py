"""Working through a chunk of a run, and what becomes of one that cannot be worked through."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import structlog
from sqlalchemy import Connection, Row

from app.errors import ForecastdError
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.results import failed, notice
from app.schemas.encoding import to_json
from app.schemas.runs import UNFINISHED
from app.services import backtests, refreshes
from app.services.queue import Chunk, JobQueue
from app.services.runs import finish_run, lock_unfinished, record_results
from app.settings import Limits
from app.store.results import ResultRow, finished_positions
from app.store.runs import find_run, update_run
from app.store.series import SeriesRow, affordable_end, series_between
from app.store.tables import now
from app.store.trials import count_trial

# After this long a chunk saves what it has and queues the rest, so that progress shows, a crash
# loses little, and other runs get their turn.
SLICE_SECONDS = 2.0
SLICE_BYTES = 16_000_000  # Of series read, and of results held.
BYTES_PER_STEP = 120  # Of a forecast with two intervals, in JSON.
FATAL_TRIALS = 2  # A suspect is given up once so many processes have died with it alone.
MAX_CRASHED_SERIES = 3

Work = Callable[[SeriesRow, Budget], ResultRow]
PLANS: dict[str, Callable[[Connection, Row[Any], Sequence[SeriesRow]], Work]] = {
    "forecast": refreshes.plan,
    "backtest": backtests.plan,
}

_log = structlog.get_logger()


class Plan(NamedTuple):
    run: Row[Any]
    rows: list[SeriesRow]
    work: Work


def _run_awaiting(connection: Connection, chunk: Chunk) -> Row[Any] | None:
    """The chunk's run, unless that has ended or the chunk was done before."""
    run = find_run(connection, chunk.run_id)
    if run is None or run.status not in UNFINISHED:
        return None
    return None if finished_positions(connection, run.id, chunk.first, chunk.first + 1) else run


def plan_slice(connection: Connection, chunk: Chunk) -> Plan | None:
    if (run := _run_awaiting(connection, chunk)) is None:
        return None
    # A refresh also reads what the last run issued for each series.
    most = max(1, SLICE_BYTES // (BYTES_PER_STEP * run.definition["horizon"]))
    end = min(chunk.end, chunk.first + most)
    end = affordable_end(connection, run.edition_id, chunk.first, end, SLICE_BYTES)
    rows = series_between(connection, run.edition_id, chunk.first, end)
    return Plan(run, rows, PLANS[run.kind](connection, run, rows))


def mark_running(connection: Connection, run: Row[Any]) -> None:
    if (locked := lock_unfinished(connection, run)) and locked[1].status == "queued":
        update_run(connection, run.id, status="running", started_at=now())


class Slice:
    """A turn at a chunk. Another thread may end it early."""

    def __init__(self, chunk: Chunk, limits: Limits) -> None:
        self.chunk = chunk
        self._budget = Budget(limits, math.inf)
        self._is_ending = False

    def wind_up(self) -> None:
        """Begin no further series."""
        self._is_ending = True

    def interrupt(self) -> None:
        """Give up the series under way too."""
        self.wind_up()
        self._budget.cancel()

    def compute(self, plan: Plan, threads: int) -> list[ResultRow]:
        """The results of as many of the first series as there is time for."""
        stop, held = time.monotonic() + SLICE_SECONDS, 0

        def attempt(row: SeriesRow) -> ResultRow | None:
            nonlocal held
            if self._is_ending:
                return None
            result = plan.work(row, self._budget.for_one_series())
            held += len(result.body)
            if time.monotonic() > stop or held > SLICE_BYTES:
                self.wind_up()
            # An interrupted series looks as if it ran out of time, which must not be stored.
            return result if self._budget.seconds_left > 0 else None

        outcomes = map_on_threads(attempt, plan.rows, threads)
        return [result for result in takewhile(bool, outcomes) if result]


def _fail(connection: Connection, queue: JobQueue, run: Row[Any], code: str, message: str) -> None:
    if locked := lock_unfinished(connection, run):
        finish_run(connection, queue, *locked, "failed", notice(code, message))


def give_up(connection: Connection, queue: JobQueue, chunk: Chunk, fault: str) -> None:
    """Work on this chunk raised `fault`, and not for any one series."""
    if run := _run_awaiting(connection, chunk):
        message = f"The run failed unexpectedly ({fault}). The service's log says where."
        _fail(connection, queue, run, "internal_error", message)


def isolate_crash(connection: Connection, queue: JobQueue, chunk: Chunk) -> None:
    """Processes keep dying with this chunk in hand, though the fault may be a neighbour's.

    So each of its series becomes a suspect, which a process works on with no other.
    """
    if _run_awaiting(connection, chunk):
        _log.error("chunk_keeps_crashing", run_id=chunk.run_id, first=chunk.first, end=chunk.end)
        for at in range(chunk.first, chunk.end):
            queue.enqueue_chunk(connection, chunk._replace(first=at, end=at + 1, is_suspect=True))


def begin_trial(connection: Connection, queue: JobQueue, chunk: Chunk) -> bool:
    """Note that a suspect has the process to itself. False if it is not to be worked on."""
    run = _run_awaiting(connection, chunk)
    if run is None or (locked := lock_unfinished(connection, run)) is None:
        return False
    if count_trial(connection, run.id, chunk.first) < FATAL_TRIALS:
        return True
    _fail_series(connection, queue, locked[1], chunk)
    return False


def _fail_series(connection: Connection, queue: JobQueue, run: Row[Any], chunk: Chunk) -> None:
    (row,) = series_between(connection, run.edition_id, chunk.first, chunk.end)
    message = (
        f"The process died each time that it worked on the series {row.series.id!r}, most likely "
        "for lack of memory. Give it more, or use a smaller model."
    )
    if run.actions.get("crashed", 0) >= MAX_CRASHED_SERIES:
        _fail(connection, queue, run, "crashed", f"Several series crashed. {message}")
        return
    body = to_json(failed(row.series.id, ForecastdError(message, code="crashed")))
    length = len(row.series.values)
    result = ResultRow(row.position, row.revision, length, "failed", "crashed", None, body)
    record_results(connection, queue, run, chunk, [result])
