"""Letting threads work side by side, or one of them alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    def __init__(self) -> None:
        self._door = threading.Lock()
        self._left = threading.Condition()
        self._sharing = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._door, self._left:
            self._sharing += 1
        try:
            yield
        finally:
            with self._left:
                self._sharing -= 1
                self._left.notify()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep newcomers out, and wait for the others to leave."""
        with self._door:
            with self._left:
                self._left.wait_for(lambda: not self._sharing)
            yield
