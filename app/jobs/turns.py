"""Keeping one of a run's chunks in reserve, so that no core waits for the database.

Chunks that all compute at once also end at once, and the worker processes then idle while those
are stored and the next are read.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from app.services.slices import SLICE_SECONDS, Task


class Turns:
    def __init__(self, cores: int) -> None:
        self._at_once = max(cores - 1, 1)
        self._computing: set[Task] = set()
        self._passed_on = threading.Condition()

    @contextmanager
    def take(self, task: Task) -> Iterator[Callable[[], None]]:
        """Wait for a turn, which the function given passes on early. Other runs hold up nothing."""

        def is_free() -> bool:
            return sum(other.run_id == task.run_id for other in self._computing) < self._at_once

        with self._passed_on:
            # A slice that overruns is held up by a slow series, and has cores to spare.
            self._passed_on.wait_for(is_free, SLICE_SECONDS)
            self._computing.add(task)
        try:
            yield partial(self._pass_on, task)
        finally:
            self._pass_on(task)

    def _pass_on(self, task: Task) -> None:
        with self._passed_on:
            self._computing.discard(task)
            self._passed_on.notify_all()
