"""A slice: as much of a chunk as is computed in one go, and stored in one transaction."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from app.forecasting.budget import Budget
from app.forecasting.series.series import Series
from app.settings import Limits
from app.store.results import ResultRow
from app.store.runs import RunRecord
from app.store.snapshots import SnapshotEntry

# After this long a chunk saves what it has and queues the rest, so that progress shows, a crash
# loses little, and other runs get a turn.
SLICE_SECONDS = 2.0

Compute = Callable[[Budget, int, Callable[[str], bool]], list[ResultRow]]
"""Gives the results of a slice's first series, and needs no database.

It takes a budget, a number of cores, and a function that is told the id of each series that is
done. Once that returns False, no further series is begun.
"""


def check_stored_size(numbers: int, limits: Limits) -> None:
    """A small request must not fill the disk, as a long horizon with many levels would."""
    limits.enforce("max_stored_numbers", numbers, "The count of numbers to store for each series")


class Batch(NamedTuple):
    """Some of a run's series, as its snapshot has them."""

    run: RunRecord
    entries: Sequence[SnapshotEntry]
    series: Sequence[Series]


class Task:
    """Work under way in this process, for a run or a pull. Another thread may end it early."""

    def __init__(self, run_id: int | None, limits: Limits) -> None:
        self.run_id = run_id
        self.budget = Budget(limits, math.inf)
        self.is_ending = False

    @property
    def is_interrupted(self) -> bool:
        return self.budget.seconds_left <= 0

    def wind_up(self) -> None:
        """Begin no further series."""
        self.is_ending = True

    def interrupt(self) -> None:
        """Give up what is under way too."""
        self.wind_up()
        self.budget.cancel()


def compute_slice(
    task: Task,
    batch: Batch,
    compute: Compute,
    threads: int,
    on_spare_core: Callable[[], None] = lambda: None,
) -> list[ResultRow]:
    """The results of as many of the first series as there is time for.

    `on_spare_core` is called, perhaps repeatedly, once there is no work left for every core.
    """
    stop, finished = time.monotonic() + SLICE_SECONDS, set[str]()

    def check_cores(goes_on: bool) -> None:
        if not goes_on or len(batch.series) - len(finished) < threads:
            on_spare_core()

    def keep_going(series_id: str) -> bool:
        # An interrupted series looks as if it ran out of time, which must not be stored.
        if not task.is_interrupted:
            finished.add(series_id)
        check_cores(goes_on := not task.is_ending and time.monotonic() < stop)
        return goes_on

    check_cores(not task.is_ending)
    rows = [] if task.is_ending else compute(task.budget, threads, keep_going)
    return rows[: len(list(takewhile(lambda series: series.id in finished, batch.series)))]
