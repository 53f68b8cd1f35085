"""What runs wrote for each group: its summed history, its model and its result."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Select, select

from app.forecasting.arrays import Floats
from app.forecasting.groups.hierarchy import EFFECT
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.series import Series
from app.store.bulk import batches, insert_rows
from app.store.compression import compress, decompress
from app.store.results import StoredResult
from app.store.runs import RunRecord
from app.store.tables import group_results
from app.store.tables import series as stored_series


class GroupRow(NamedTuple):
    """A group to store, without its position."""

    name: str
    id: str
    attributes: str
    history: bytes
    effect: bytes
    record: bytes
    scorecard: bytes | None
    body: bytes


def group_row(
    name: str, series: Series, body: bytes, record: bytes = b"", scorecard: bytes | None = None
) -> GroupRow:
    """`body` is from `encode_result`. Call this before taking a lock."""
    history, effect = (
        compress(column.astype("<f8").tobytes())
        for column in (series.values, series.regressors.get(EFFECT, np.empty(0)))
    )
    attributes = orjson.dumps(series.attributes).decode()
    return GroupRow(name, series.id, attributes, history, effect, compress(record), scorecard, body)


def add_groups(connection: Connection, run_id: int, rows: Iterable[GroupRow]) -> None:
    """The groups of one name must come together. Their positions count from 0 over all names."""
    values = ((run_id, position, *row) for position, row in enumerate(rows))
    insert_rows(connection, group_results, ("run_id", "position", *GroupRow._fields), values)


def attribute_names(connection: Connection, edition_id: int, wanted: set[str]) -> set[str]:
    """The names of a dataset's attributes, or as many as it takes to find those `wanted`."""
    names: set[str] = set()
    query = select(stored_series.c.attributes).where(stored_series.c.edition_id == edition_id)
    for attributes in connection.scalars(query).all():
        names.update(orjson.loads(attributes))
        if wanted <= names:
            break
    return names


def _of_run(run_id: int, *columns: str) -> Select[*tuple[Any, ...]]:
    query = select(*group_results.c[columns]).where(group_results.c.run_id == run_id)
    return query.order_by(group_results.c.position)


def group_ids(connection: Connection, run_id: int, name: str) -> dict[int, str]:
    """By position, the ids of the groups with this name."""
    query = _of_run(run_id, "position", "id").where(group_results.c.name == name)
    return {row.position: row.id for row in connection.execute(query)}


def group_attributes(
    connection: Connection, run_id: int, name: str
) -> list[tuple[int, str, Attributes]]:
    """The position, the id and the attributes of each group with this name."""
    query = _of_run(run_id, "position", "id", "attributes").where(group_results.c.name == name)
    return [(at, id_, orjson.loads(text)) for at, id_, text in connection.execute(query)]


def group_scorecards(connection: Connection, run_id: int, name: str) -> list[bytes]:
    query = _of_run(run_id, "scorecard").where(group_results.c.name == name)
    return [row.scorecard for row in connection.execute(query) if row.scorecard]


def group_bodies_at(
    connection: Connection, run_id: int, positions: Sequence[int]
) -> dict[int, bytes]:
    """The JSON of the results that exist, in the order of `positions`."""
    rows = _rows_at(connection, _of_run(run_id, "position", "body"), positions)
    return {row.position: decompress(row.body) for row in rows}


def groups_at(
    connection: Connection, run: RunRecord, positions: Sequence[int]
) -> list[tuple[StoredResult, Series]]:
    """Those that exist, each with its summed series, in the order of `positions`."""
    groups, span = [], run.pinned_span
    for row in _rows_at(connection, _of_run(run.id, "position", *GroupRow._fields), positions):
        values, effect = _floats(row.history), _floats(row.effect)
        timeline = span.timeline and span.timeline.shifted(span.length - len(values))
        regressors = {EFFECT: effect} if len(effect) else {}
        series = Series(row.id, values, timeline, regressors, orjson.loads(row.attributes))
        groups.append((StoredResult(decompress(row.body), decompress(row.record)), series))
    return groups


def _rows_at(
    connection: Connection, query: Select[*tuple[Any, ...]], positions: Sequence[int]
) -> list[Any]:
    found = {
        row.position: row
        for batch in batches(positions)
        for row in connection.execute(query.where(group_results.c.position.in_(batch)))
    }
    return [found[position] for position in positions if position in found]


def _floats(stored: bytes) -> Floats:
    return np.frombuffer(decompress(stored), "<f8").astype(np.float64)
