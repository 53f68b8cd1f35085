"""Mending a dataset: removing series or points, and changing ids, attributes and `ended`.

Kept runs are not affected: a snapshot has its own ids and attributes, and old values are kept as
superseded revisions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.errors import Conflict, InvalidInput
from app.forecasting.series.merging import with_attributes
from app.forecasting.series.removal import without_points
from app.forecasting.series.series import Series
from app.schemas.datasets import ChangedSeries, RemovalReply, SeriesChange, changed_series
from app.services.datasets import blaming, known_ids
from app.store.datasets import DatasetRecord, get_dataset, update_dataset
from app.store.retention import prune_superseded
from app.store.series import (
    SeriesRow,
    positions_of,
    remove_series,
    rename_series,
    series_named,
    supersede,
    update_series,
)


def _rows(
    connection: Connection, dataset: DatasetRecord, ids: Sequence[str]
) -> Iterator[SeriesRow]:
    """One at a time, since each may be long."""
    for series_id in known_ids(connection, dataset, ids):
        yield series_named(connection, dataset.edition_id, [series_id])[series_id]


def _value_count(series: Series) -> int:
    return int(np.count_nonzero(~np.isnan(series.values)))


def delete_series(connection: Connection, name: str, ids: Sequence[str]) -> RemovalReply:
    dataset, count, points = get_dataset(connection, name, lock=True), 0, 0
    for row in _rows(connection, dataset, ids):
        supersede(connection, dataset.edition_id, [row])
        remove_series(connection, dataset.edition_id, row.position)
        count, points = count + 1, points + _value_count(row.series)
    if count == dataset.series_count:
        raise Conflict(
            f"That would leave the dataset {name!r} without series. Delete or replace it instead.",
            code="last_series",
        )
    dataset = update_dataset(connection, name, series_count=dataset.series_count - count)
    prune_superseded(connection)
    return RemovalReply(**vars(dataset), series_removed=count, points_removed=points)


def delete_points(
    connection: Connection, name: str, ids: Sequence[str], start: str | None, end: str | None
) -> RemovalReply:
    dataset, points, has_changed = get_dataset(connection, name, lock=True), 0, False
    for row in _rows(connection, dataset, ids):
        with blaming(row.series.id):
            series = without_points(row.series, start, end)
        removed = _value_count(row.series) - _value_count(series)
        if removed or len(series.values) < len(row.series.values):
            supersede(connection, dataset.edition_id, [row])
            changed = SeriesRow(row.position, row.revision + 1, series)
            update_series(connection, dataset.edition_id, [changed])
            points, has_changed = points + removed, True
    if has_changed:
        dataset = update_dataset(connection, name)
        prune_superseded(connection)
    return RemovalReply(**vars(dataset), series_removed=0, points_removed=points)


def change_series(
    connection: Connection, name: str, ids: Sequence[str], change: SeriesChange
) -> list[ChangedSeries]:
    dataset, changed = get_dataset(connection, name, lock=True), []
    if change.id is not None:
        _check_new_id(connection, dataset, ids, change.id)
    attributes = {key: text or "" for key, text in (change.attributes or {}).items()}
    for row in _rows(connection, dataset, ids):
        with blaming(row.series.id):
            series = with_attributes(row.series, attributes)
        if change.ended is not None:
            series = replace(series, ended=change.ended)
        update_series(connection, dataset.edition_id, [row._replace(series=series)])
        if change.id is not None:
            rename_series(connection, dataset.edition_id, row.position, change.id)
            series = replace(series, id=change.id)
        changed.append(changed_series(series))
    update_dataset(connection, name)
    return changed


def _check_new_id(
    connection: Connection, dataset: DatasetRecord, ids: Sequence[str], new_id: str
) -> None:
    if len(set(ids)) > 1:
        raise InvalidInput(
            "A new `id` is for one series, but the query names several.", location="id"
        )
    if new_id not in ids and positions_of(connection, dataset.edition_id, [new_id]):
        raise Conflict(
            f"The dataset {dataset.name!r} already has a series {new_id!r}. To merge the two, send "
            "this one's points as observations of that one, and then delete this one.",
            code="series_exists",
        )
