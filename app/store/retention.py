"""Deleting what is no longer needed: old runs, and the data that only they saw."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, select, update

from app.schemas.runs import UNFINISHED
from app.store.datasets import delete_unused_editions
from app.store.runs import latest_run
from app.store.tables import editions, results, runs, superseded_series


def prune_runs(connection: Connection, model: Row[Any]) -> None:
    """Keep the newest `keep_runs` runs that ended, and the one in service. Lock the model first."""
    if keep := model.definition["keep_runs"]:
        own = (runs.c.model_id == model.id) & (runs.c.kind == "forecast")
        ended = own & runs.c.status.not_in(UNFINISHED)
        newest = select(runs.c.id).where(ended).order_by(runs.c.number.desc()).limit(keep)
        doomed = ended & runs.c.id.not_in(newest.correlate(None))
        if in_service := latest_run(connection, model.id, "forecast", "succeeded"):
            doomed &= runs.c.id != in_service.id
        delete_runs(connection, doomed)
    else:
        prune_superseded(connection)  # Corrections made during a run have waited for its end.


def delete_runs(connection: Connection, condition: ColumnElement[bool]) -> None:
    release = update(superseded_series).values(needed_by=None)
    connection.execute(
        release.where(superseded_series.c.needed_by.in_(select(runs.c.id).where(condition)))
    )
    if connection.execute(delete(runs).where(condition)).rowcount:
        delete_unused_editions(connection)
    prune_superseded(connection)


def prune_superseded(connection: Connection) -> None:
    """Delete the old revisions of series that no result saw.

    One that a result did see is marked with that run, so that it is not looked at again.
    """
    old = superseded_series.c
    pending = select(old.edition_id).where(old.needed_by.is_(None)).distinct()
    for edition_id in connection.scalars(pending).all():
        # Whoever holds this lock is pruning the edition or deleting it, so we need not wait.
        edition = select(editions.c.id).where(editions.c.id == edition_id)
        if not connection.scalar(edition.with_for_update(key_share=True, skip_locked=True)):
            continue
        its_runs = select(runs.c.id).where(runs.c.edition_id == edition_id)
        seen = select(results.c.run_id).where(
            results.c.run_id == runs.c.id,
            results.c.position == old.position,
            results.c.revision == old.revision,
        )
        seen_by = its_runs.where(seen.correlate(runs, superseded_series).exists())
        unmarked = (old.edition_id == edition_id, old.needed_by.is_(None))
        newest = seen_by.order_by(runs.c.id.desc()).limit(1).scalar_subquery()
        # A run in progress may have read a revision and not yet written its result. Each statement
        # checks for one itself, so that it sees either that run or all of its results.
        is_idle = ~its_runs.where(runs.c.status.in_(UNFINISHED)).exists()
        connection.execute(delete(superseded_series).where(*unmarked, is_idle, newest.is_(None)))
        connection.execute(
            update(superseded_series).where(*unmarked, is_idle).values(needed_by=newest)
        )
