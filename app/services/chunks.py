"""Working through a chunk of a run."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Row

from app.forecasting.budget import Budget
from app.schemas.runs import UNFINISHED
from app.services import backtests, refreshes
from app.services.runs import Chunk, JobQueue, lock_unfinished, record_results
from app.settings import Limits
from app.store.database import Database
from app.store.results import ResultRow, finished_positions
from app.store.runs import find_run, update_run
from app.store.series import SeriesRow, series_between
from app.store.tables import now

# After this long a chunk saves what it has and queues the rest, so that progress shows, a crash
# loses little, and other runs get their turn.
SLICE_SECONDS = 2.0

Work = Callable[[SeriesRow, Budget], ResultRow]
PLANS: dict[str, Callable[[Connection, Row[Any], Sequence[SeriesRow]], Work]] = {
    "forecast": refreshes.plan,
    "backtest": backtests.plan,
}


def work_on(database: Database, queue: JobQueue, chunk: Chunk, limits: Limits) -> None:
    with database.read() as connection:
        run = find_run(connection, chunk.run_id)
        if run is None or run.status not in UNFINISHED:
            return
        finished = finished_positions(connection, run.id, chunk.first, chunk.end)
        stored = series_between(connection, run.edition_id, chunk.first, chunk.end)
        pending = [row for row in stored if row.position not in finished]
        work = PLANS[run.kind](connection, run, pending)
    if run.status == "queued":
        with database.write() as connection:
            if (locked := lock_unfinished(connection, run)) and locked[1].status == "queued":
                update_run(connection, run.id, status="running", started_at=now())
    budget, stop, rows = Budget(limits, math.inf), time.monotonic() + SLICE_SECONDS, []
    for row in pending:
        rows.append(work(row, budget.for_one_series()))
        if time.monotonic() > stop:
            break
    with database.write() as connection:
        record_results(connection, queue, run, chunk, rows)
