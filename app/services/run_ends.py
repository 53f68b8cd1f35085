"""Telling those who wait for a run that it has ended, if it ends in this process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from app.schemas.runs import RunKind


class RunName(NamedTuple):
    model: str
    kind: RunKind
    number: int


_listeners: dict[Callable[[], object], RunName] = {}


@contextmanager
def on_end(run: RunName, listener: Callable[[], object]) -> Iterator[None]:
    """`listener` is called on the thread that ends the run, and must not block."""
    _listeners[listener] = run
    try:
        yield
    finally:
        del _listeners[listener]


def tell_of_end(run: RunName) -> None:
    for listener, awaited in _listeners.copy().items():
        if awaited == run:
            listener()
