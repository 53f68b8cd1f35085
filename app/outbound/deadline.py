"""A limit on the whole of an exchange with another server."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_POLL_SECONDS = 0.1


class Deadline:
    """A socket's own timeout is for each read, so a reply that trickles in would never end."""

    def __init__(self, seconds: float, is_cancelled: Callable[[], bool] = lambda: False) -> None:
        self._end, self._is_cancelled = time.monotonic() + seconds, is_cancelled

    @property
    def seconds_left(self) -> float:
        return 0 if self._is_cancelled() else max(self._end - time.monotonic(), 0)

    def check(self) -> None:
        if not self.seconds_left:
            raise TimeoutError

    @contextmanager
    def guarding(self, descriptor: int) -> Iterator[None]:
        """Shut a socket down when time is up. The block then ends with a TimeoutError."""
        has_ended, is_cut_off = threading.Event(), threading.Event()
        # A copy, since TLS or a driver may close the original, whose number is then reused.
        copy = socket.socket(fileno=socket.dup(descriptor))

        def watch() -> None:
            with copy, suppress(OSError):
                while self.seconds_left:
                    if has_ended.wait(_POLL_SECONDS):
                        return
                is_cut_off.set()
                copy.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()
            if is_cut_off.is_set():
                raise TimeoutError
