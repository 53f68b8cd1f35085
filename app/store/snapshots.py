"""A run's snapshot: which series it has, and each one as it was when the run began its work.

Whatever happens to the dataset later, a run's series have the positions 0 to `total` - 1. Those
that had ended follow them, since they still count in the history of groups.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, bindparam, func, insert, literal, select

from app.forecasting.series.attributes import Attributes
from app.forecasting.series.ends import DataEnds
from app.forecasting.series.series import Series
from app.store.datasets import DatasetRecord
from app.store.lookup import Lookup
from app.store.runs import RunRecord, update_run
from app.store.series import SIZE, contents_at, decode, stretches
from app.store.tables import Key, series, snapshots


class SnapshotEntry(NamedTuple):
    position: int
    dataset_position: int
    id: str
    revision: int
    length: int
    future_regressors: bytes
    attributes: str


_ENTRIES = select(*snapshots.c[SnapshotEntry._fields]).where(snapshots.c.run_id == bindparam("run"))
_AT = Lookup(_ENTRIES, snapshots.c.position)
_BY_ID, _BY_DATASET_POSITION = (
    Lookup(_ENTRIES.with_only_columns(key, snapshots.c.position), key)
    for key in (snapshots.c.id, snapshots.c.dataset_position)
)


def take_snapshot(connection: Connection, run: RunRecord, dataset: DatasetRecord) -> RunRecord:
    """Pin the series of a dataset that the caller has locked."""
    position = func.row_number().over(order_by=(series.c.ended, series.c.position)) - 1
    copied = series.c[SnapshotEntry._fields[2:]]
    rows = select(literal(run.id, Key), position, series.c.position, *copied)
    rows = rows.where(series.c.edition_id == dataset.edition_id)
    connection.execute(insert(snapshots).from_select(["run_id", *SnapshotEntry._fields], rows))
    counts = stretches(connection, dataset.edition_id, with_ended=False)
    ends = DataEnds.of(counts, implies_zeros=dataset.implies_zeros)
    return update_run(
        connection,
        run.id,
        edition_id=dataset.edition_id,
        total=sum(counts.values()),
        data_ends=asdict(ends),
    )


def ended_entries(connection: Connection, run: RunRecord) -> list[SnapshotEntry]:
    query = _ENTRIES.where(snapshots.c.position >= run.total).order_by(snapshots.c.position)
    return list(map(SnapshotEntry._make, connection.execute(query, {"run": run.id})))


def entries_at(
    connection: Connection, run_id: int, positions: Sequence[int]
) -> list[SnapshotEntry]:
    """Those that exist, in the order of `positions`."""
    found = {
        row[0]: SnapshotEntry._make(row) for row in _AT.rows(connection, positions, run=run_id)
    }
    return [found[position] for position in positions if position in found]


def ids_and_lengths(connection: Connection, run: RunRecord) -> tuple[list[str], list[int]]:
    """Of the series that the run forecasts, by position."""
    query = _ENTRIES.with_only_columns(snapshots.c.id, snapshots.c.length)
    query = query.where(snapshots.c.position < run.total).order_by(snapshots.c.position)
    rows = connection.execute(query, {"run": run.id}).all()
    return [row[0] for row in rows], [row[1] for row in rows]


def positions_by_id(connection: Connection, run_id: int, ids: Sequence[str]) -> dict[str, int]:
    """The positions in the run of the series that had these ids then."""
    return {row[0]: row[1] for row in _BY_ID.rows(connection, ids, run=run_id)}


def positions_by_dataset_position(
    connection: Connection, run_id: int, dataset_positions: Sequence[int]
) -> dict[int, int]:
    """The positions in the run of these series of its edition, even if they were renamed."""
    rows = _BY_DATASET_POSITION.rows(connection, dataset_positions, run=run_id)
    return {row[0]: row[1] for row in rows}


def positions_followed(
    connection: Connection, run: RunRecord, edition_id: int, places: Sequence[tuple[int, str]]
) -> list[int | None]:
    """The run's position for each series, which is given by its position and id in an edition.

    A series is followed through a new id, or by its id through a replacement of the dataset.
    """
    if run.edition_id == edition_id:
        known = [position for position, _ in places]
        return list(map(positions_by_dataset_position(connection, run.id, known).get, known))
    ids = [series_id for _, series_id in places]
    return list(map(positions_by_id(connection, run.id, ids).get, ids))


def attributes_in(connection: Connection, run_id: int) -> Iterator[tuple[int, str, Attributes]]:
    """The position, the id and the attributes of each of the run's series."""
    columns = snapshots.c["position", "id", "attributes"]
    query = _ENTRIES.with_only_columns(*columns).order_by(snapshots.c.position)
    for position, series_id, attributes in connection.execute(query, {"run": run_id}).all():
        yield position, series_id, orjson.loads(attributes)


def regressor_names(connection: Connection, run: RunRecord) -> set[str]:
    """Those of any series in the run's edition."""
    query = select(series.c.regressor_names).where(series.c.edition_id == run.edition_id)
    return {name for names in connection.scalars(query.distinct()) for name in orjson.loads(names)}


def series_seen(
    connection: Connection, run: RunRecord, entries: Sequence[SnapshotEntry]
) -> list[Series]:
    """The series of the run's `entries`, as the run saw them."""
    revisions = {entry.dataset_position: entry.revision for entry in entries}
    stored = contents_at(connection, run.pinned_edition, revisions)
    pinned = (
        decode(
            stored[entry.dataset_position]._replace(
                id=entry.id,
                length=entry.length,
                future_regressors=entry.future_regressors,
                attributes=entry.attributes,
                ended=entry.position >= run.total,
            )
        )
        for entry in entries
    )
    return list(map(run.completed, pinned))


def affordable_positions(
    connection: Connection, run: RunRecord, positions: range, max_bytes: int
) -> range:
    """As many of the first `positions` as have series that fit in `max_bytes`, and at least one."""
    is_current = (series.c.edition_id == run.edition_id) & (
        series.c.position == snapshots.c.dataset_position
    )
    # The current row also tells the size of the regressors, but the series may have been deleted.
    size = func.coalesce(select(SIZE).where(is_current).scalar_subquery(), 8 * snapshots.c.length)
    query = select(size + 8 * run.ends.most_zeros).where(
        snapshots.c.run_id == run.id,
        snapshots.c.position >= positions.start,
        snapshots.c.position < positions.stop,
    )
    sizes = connection.scalars(query.order_by(snapshots.c.position))
    aligned = 8 * run.pinned_span.length if run.span else 0
    totals = list(accumulate(max(size, aligned) for size in sizes))
    return positions[: max(1, bisect(totals, max_bytes))]
