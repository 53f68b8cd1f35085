"""How long work may take, and running it over many series on several threads."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from app.errors import TimeLimit
from app.settings import Limits

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Budget:
    """The limits of a call or of one series in it, and the moment when its time is up."""

    def __init__(self, limits: Limits, seconds: float | None = None) -> None:
        self.limits = limits
        allowed = limits.max_call_seconds if seconds is None else seconds
        # An array, so that a kernel under way sees it change.
        self.deadline = np.array([time.monotonic() + allowed])
        self._running: dict[int, Budget] = {}

    @property
    def seconds_left(self) -> float:
        return float(self.deadline[0]) - time.monotonic()

    def for_one_series(self) -> "Budget":
        share = Budget(self.limits, self.limits.max_series_seconds)
        self._running[threading.get_ident()] = share
        share.deadline[0] = min(share.deadline[0], self.deadline[0])
        return share

    def cancel(self) -> None:
        self.deadline[0] = 0
        for share in list(self._running.values()):
            share.cancel()

    def check(self) -> None:
        """Kernels just stop when time is up, so whoever calls one checks before using its work."""
        if self.seconds_left < 0:
            raise TimeLimit(
                f"Time ran out: one series may take {self.limits.max_series_seconds:g} s "
                f"(FORECASTD_MAX_SERIES_SECONDS) and one call {self.limits.max_call_seconds:g} s "
                "(FORECASTD_MAX_CALL_SECONDS). Use a smaller model, or store the series as a "
                "dataset, whose runs have no limit as a whole."
            )


def map_on_threads(
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> list[Outcome]:
    """`work` for each item, in order.

    Each call has threads of its own. The system then shares the cores among callers, whereas in
    a common pool a short call would wait behind a long one.
    """
    outcomes: dict[int, Outcome] = {}
    failures: list[BaseException] = []
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in waiting:
                if failures:
                    return
                outcomes[index] = work(items[index])
        except BaseException as failure:
            failures.append(failure)

    helpers = [threading.Thread(target=drain) for _ in range(min(threads, len(items)) - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
    return [outcomes[index] for index in range(len(items))]
