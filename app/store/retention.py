"""Deleting what is no longer needed: old runs, and the artifacts and data that only they had."""

from sqlalchemy import ColumnElement, Connection, delete, select, update

from app.schemas.runs import UNFINISHED
from app.store.artifacts import artifacts_of, delete_if_unused
from app.store.datasets import delete_unused_editions
from app.store.models import ModelRecord
from app.store.runs import run_in_service
from app.store.tables import editions, runs, snapshots, superseded_series


def prune_runs(connection: Connection, model: ModelRecord) -> None:
    """Keep the newest `keep_runs` runs that ended, and the one in service. Lock the model first."""
    if keep := model.request.keep_runs:
        own = (runs.c.model_id == model.id) & (runs.c.kind == "forecast")
        ended = own & runs.c.status.not_in(UNFINISHED)
        newest = select(runs.c.id).where(ended).order_by(runs.c.number.desc()).limit(keep)
        is_old = ended & runs.c.id.not_in(newest.correlate(None))
        if in_service := run_in_service(connection, model.id):
            is_old &= runs.c.id != in_service.id
        _remove_runs(connection, is_old)


def remove_run(connection: Connection, run_id: int) -> None:
    _remove_runs(connection, runs.c.id == run_id)


def remove_runs_of(connection: Connection, model_id: int) -> None:
    _remove_runs(connection, runs.c.model_id == model_id)


def _remove_runs(connection: Connection, condition: ColumnElement[bool]) -> None:
    run_ids = select(runs.c.id).where(condition)
    artifact_ids = artifacts_of(connection, run_ids)
    release = update(superseded_series).values(needed_by=None)
    connection.execute(release.where(superseded_series.c.needed_by.in_(run_ids)))
    if connection.execute(delete(runs).where(condition)).rowcount:
        delete_if_unused(connection, artifact_ids)
        delete_unused_editions(connection)
    prune_superseded(connection)


def prune_superseded(connection: Connection) -> None:
    """Delete the old revisions of series that are in no run's snapshot.

    One that is in a snapshot is marked with that run, so that it is not looked at again.
    """
    old = superseded_series.c
    pending = select(old.edition_id).where(old.needed_by.is_(None)).distinct()
    for edition_id in connection.scalars(pending).all():
        # Whoever holds this lock is pruning the edition or deleting it, so we need not wait.
        edition = select(editions.c.id).where(editions.c.id == edition_id)
        if not connection.scalar(edition.with_for_update(key_share=True, skip_locked=True)):
            continue
        entry = select(snapshots.c.run_id).where(
            snapshots.c.run_id == runs.c.id,
            snapshots.c.dataset_position == old.position,
            snapshots.c.revision == old.revision,
        )
        seen_by = select(runs.c.id).where(
            runs.c.edition_id == edition_id, entry.correlate(runs, superseded_series).exists()
        )
        newest = seen_by.order_by(runs.c.id.desc()).limit(1).scalar_subquery()
        unmarked = (old.edition_id == edition_id, old.needed_by.is_(None))
        connection.execute(delete(superseded_series).where(*unmarked, newest.is_(None)))
        connection.execute(update(superseded_series).where(*unmarked).values(needed_by=newest))
