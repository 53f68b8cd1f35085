"""What a stage that is a single job must provide."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from app.forecasting.budget import Budget
from app.forecasting.results import Notice
from app.services.queue import JobQueue
from app.settings import Settings
from app.store.database import Database
from app.store.models import ModelRecord
from app.store.runs import RunRecord


@dataclass(frozen=True, kw_only=True)
class StageContext:
    model: ModelRecord
    run: RunRecord
    database: Database
    settings: Settings
    queue: JobQueue  # For `Save` to queue jobs in its transaction.
    budget: Budget  # It has no time limit, but ends if the run is cancelled or the process stops.


Save = Callable[[Connection], None]
"""Stores a stage's outcome. It runs once, with the model locked, as the run moves on."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """`work` holds no lock, and may be repeated after a crash. So it writes only through `Save`.

    If either raises, nothing is saved and the stage has failed. The exception is `Unavailable`,
    which says that the service's own database is down, and is retried.
    """

    is_needed: Callable[[Connection, RunRecord], bool]
    work: Callable[[StageContext], Save]
    # The name of the connection that it waits on, whose slots it takes instead of a core.
    peer: Callable[[Connection, RunRecord], str] | None = None
    on_failure: Callable[[Connection, RunRecord, Notice], None] | None = None  # To note why.
    is_essential: bool = True  # Whether its failure fails the run.
