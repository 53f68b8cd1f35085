"""What the services ask of the job engine."""

from typing import NamedTuple, Protocol

from sqlalchemy import Connection


class Chunk(NamedTuple):
    """The series of a run from position `first` up to but not including `end`."""

    run_id: int
    first: int
    end: int
    turn: int  # Lower goes first.
    is_suspect: bool = False  # One series, which was in hand when several processes died.


class JobQueue(Protocol):
    """A job is queued in the caller's transaction, and is then done at least once."""

    def enqueue_chunk(self, connection: Connection, chunk: Chunk) -> None: ...

    def enqueue_delivery(self, connection: Connection, delivery_id: int, delay: float) -> None: ...
