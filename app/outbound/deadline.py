"""A limit on the whole of an exchange with another server."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class Deadline:
    """A socket's own timeout is for each read, so a reply that trickles in would never end."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self._interrupt: Callable[[], None] | None = None
        self._lock = threading.Lock()

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.seconds_left <= 0:
            raise TimeoutError

    def expire(self) -> None:
        """End the exchange now. Any thread may call this."""
        with self._lock:
            self._end = 0
            if self._interrupt:
                self._interrupt()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` when time is up. The block then ends with a TimeoutError."""
        self._interrupt = interrupt
        timer = threading.Timer(self.seconds_left, self.expire)
        timer.daemon = True
        timer.start()
        try:
            self.check()
            yield
        finally:
            timer.cancel()
            with self._lock:
                self._interrupt = None
            self.check()

    @contextmanager
    def closing(self, descriptor: int) -> Iterator[None]:
        """Shut a socket down when time is up, which wakes whoever waits on it."""
        # A copy, since TLS or a driver may close the original, whose number is then reused.
        with socket.socket(fileno=socket.dup(descriptor)) as copy:

            def shut_down() -> None:
                with suppress(OSError):
                    copy.shutdown(socket.SHUT_RDWR)

            with self.interrupting(shut_down):
                yield
