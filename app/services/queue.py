"""What the services ask of the job engine."""

from typing import NamedTuple, Protocol

from sqlalchemy import Connection

from app.schemas.runs import StageName


class Chunk(NamedTuple):
    """The series of a run from position `first` up to but not including `end`."""

    run_id: int
    first: int
    end: int
    priority: int  # Lower goes first.
    is_isolated: bool = False  # One series, to be retried with no other in its process.


class StageJob(NamedTuple):
    """A stage that is a single job."""

    run_id: int
    stage: StageName


class JobQueue(Protocol):
    """A job is queued in the caller's transaction, and is then done at least once."""

    def enqueue_chunk(self, connection: Connection, chunk: Chunk) -> None: ...

    def enqueue_stage(self, connection: Connection, job: StageJob) -> None: ...

    def enqueue_pull(self, connection: Connection, pull_id: int, source: str) -> None: ...

    def enqueue_delivery(self, connection: Connection, delivery_id: int, delay: float) -> None: ...
