"""The forecast stage: working through a run's chunks, and what becomes of one that fails."""

from collections import Counter
from collections.abc import Sequence

import structlog
from sqlalchemy import Connection

from app.errors import ForecastdError
from app.forecasting.pipeline.batch import with_attributes
from app.forecasting.results import Notice, failed, notice
from app.services import backtests, refreshes
from app.services.queue import Chunk, JobQueue
from app.services.runs import MAX_CHUNK, begin_next_stage, finish_run, lock_unfinished
from app.services.slices import Batch, Compute
from app.store.database import after_commit
from app.store.isolated_retries import count_retry, forget_retries
from app.store.results import (
    ResultRow,
    add_results,
    bodies_at,
    decode_result,
    encode_result,
    finished_positions,
)
from app.store.runs import RunRecord, find_run, update_run
from app.store.snapshots import affordable_positions, entries_at, series_seen
from app.telemetry import count_fits

SLICE_BYTES = 16_000_000  # Of series read, and of results held.
BYTES_PER_NUMBER = 20  # In JSON.
MAX_ISOLATED_RETRIES = 2
MAX_CRASHED_SERIES = 3

_log = structlog.get_logger()


def _run_awaiting(connection: Connection, chunk: Chunk) -> RunRecord | None:
    """The chunk's run, unless that has ended or the chunk was done before."""
    run = find_run(connection, chunk.run_id)
    if run is None or run.has_ended:
        return None
    return None if finished_positions(connection, run.id, chunk.first, chunk.first + 1) else run


def _read_batch(connection: Connection, run: RunRecord, positions: range) -> Batch:
    entries = entries_at(connection, run.id, positions)
    return Batch(run, entries, series_seen(connection, run, entries))


def plan_slice(connection: Connection, chunk: Chunk) -> tuple[Batch, Compute] | None:
    """Read as many of the chunk's first series as fit in memory, and what their work needs."""
    if (run := _run_awaiting(connection, chunk)) is None:
        return None
    kind = refreshes if run.kind == "forecast" else backtests
    most = max(1, SLICE_BYTES // (BYTES_PER_NUMBER * kind.numbers_per_result(run)))
    positions = range(chunk.first, chunk.end)[:most]
    positions = affordable_positions(connection, run, positions, SLICE_BYTES)
    batch = _read_batch(connection, run, positions)
    return batch, kind.plan(connection, batch)


def record_results(
    connection: Connection, queue: JobQueue, chunk: Chunk, rows: Sequence[ResultRow]
) -> None:
    """Keep the results of a chunk's first series, and queue the rest. Safe to repeat."""
    if (locked := lock_unfinished(connection, chunk.run_id)) is None:
        return
    model, run = locked
    if chunk.is_isolated:
        forget_retries(connection, run.id, chunk.first)
    finished = finished_positions(connection, run.id, chunk.first, chunk.end)
    if chunk.first in finished:  # Whoever stored that result also queued the rest.
        return
    _enqueue_rest(connection, queue, chunk, len(rows))
    rows = [row for row in rows if row.position not in finished]
    add_results(connection, run.id, rows)
    after_commit(connection, lambda: count_fits("run", (row.status for row in rows)))
    counts, actions = Counter(run.counts), Counter(run.actions)
    counts.update(row.status for row in rows)
    actions.update(row.action for row in rows if row.action)
    run = update_run(connection, run.id, done=run.done + len(rows), counts=counts, actions=actions)
    if run.done == run.total == counts["failed"]:
        cause = decode_result(bodies_at(connection, run.id, [0])[0])["error"]
        error = notice(cause["code"], f"Every series failed. The first: {cause['message']}")
        finish_run(connection, queue, model, run, "failed", error)
    elif run.done == run.total:
        begin_next_stage(connection, queue, model, run)


def _enqueue_rest(connection: Connection, queue: JobQueue, chunk: Chunk, done: int) -> None:
    first, end = chunk.first + done, chunk.end
    # What needs more than one further slice is halved, so that any number of workers find work.
    # Only once something is stored, or a repeat could cut the chunk differently.
    middle = (first + end) // 2 if 0 < done < end - first else end
    priority = chunk.priority + MAX_CHUNK  # Further back, so that other runs get a turn.
    for part in filter(None, (range(first, middle), range(middle, end))):
        rest = chunk._replace(first=part.start, end=part.stop, priority=priority)
        queue.enqueue_chunk(connection, rest)


def fail_chunk(connection: Connection, queue: JobQueue, chunk: Chunk, error: Notice) -> None:
    """Fail the run, for a fault that is not that of any one series."""
    if _run_awaiting(connection, chunk) and (locked := lock_unfinished(connection, chunk.run_id)):
        finish_run(connection, queue, *locked, "failed", error)


def isolate_crash(connection: Connection, queue: JobQueue, chunk: Chunk) -> None:
    """Processes keep dying while they have this chunk, though another may be the cause.

    So each of its series is retried in isolation: a process works on it and on nothing else.
    """
    if _run_awaiting(connection, chunk):
        _log.error("chunk_keeps_crashing", run_id=chunk.run_id, first=chunk.first, end=chunk.end)
        for at in range(chunk.first, chunk.end):
            queue.enqueue_chunk(connection, chunk._replace(first=at, end=at + 1, is_isolated=True))


def begin_isolated_retry(connection: Connection, queue: JobQueue, chunk: Chunk) -> bool:
    """Count the retry. False if the series is done, or has now failed for crashing too often."""
    if not _run_awaiting(connection, chunk):
        return False
    if (locked := lock_unfinished(connection, chunk.run_id)) is None:
        return False
    if count_retry(connection, chunk.run_id, chunk.first) < MAX_ISOLATED_RETRIES:
        return True
    _fail_series(connection, queue, locked[1], chunk)
    return False


def _fail_series(connection: Connection, queue: JobQueue, run: RunRecord, chunk: Chunk) -> None:
    (series,) = _read_batch(connection, run, range(chunk.first, chunk.end)).series
    message = (
        f"The process died each time that it worked on the series {series.id!r}, most likely "
        "for lack of memory. Give it more, or use a smaller model."
    )
    if run.actions.get("crashed", 0) >= MAX_CRASHED_SERIES:
        error = notice("crashed", f"Several series crashed. {message}")
        fail_chunk(connection, queue, chunk, error)
        return
    result = failed(series.id, ForecastdError(message, code="crashed"))
    body = encode_result(with_attributes(result, series.attributes))
    row = ResultRow(chunk.first, "failed", body, "crashed")
    record_results(connection, queue, chunk, [row])
