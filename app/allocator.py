"""Keeping the process's memory near what it uses, where the C library is glibc."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

RELEASE_SECONDS = 5
_M_ARENA_MAX = -8  # From malloc.h.


@contextmanager
def releasing_memory(arenas: int) -> Iterator[None]:
    """Enter it before other threads start.

    By default threads spread over eight arenas for each core, and each arena keeps as much as the
    largest request that it has served. Under steady load that grows for a long time, like a leak.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    glibc, is_over = ctypes.CDLL(None), threading.Event()
    glibc.mallopt(_M_ARENA_MAX, arenas)

    def release() -> None:
        while not is_over.wait(RELEASE_SECONDS):
            glibc.malloc_trim(0)

    threading.Thread(target=release, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()
