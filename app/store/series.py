"""Series as rows."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Row, insert, select, tuple_

from app.forecasting.series import Series, padded
from app.forecasting.timeline import Timeline
from app.store.tables import series, superseded_series

BATCH = 2_000


class SeriesRow(NamedTuple):
    position: int
    revision: int
    series: Series


def encode(item: Series) -> dict[str, Any]:
    longest = max(map(len, item.regressors.values()), default=0)
    columns = (padded(column, longest) for column in item.regressors.values())
    return {
        "id": item.id,
        "length": len(item.values),
        "timeline": item.timeline and orjson.dumps(item.timeline).decode(),
        "regressor_names": orjson.dumps(list(item.regressors)).decode(),
        "values": item.values.astype("<f8", copy=False).tobytes(),
        "regressors": b"".join(column.astype("<f8", copy=False).tobytes() for column in columns),
    }


def decode(row: Row[Any]) -> SeriesRow:
    fields = row._mapping
    values = np.frombuffer(fields["values"], "<f8").astype(np.float64)
    timeline = Timeline(**orjson.loads(row.timeline)) if row.timeline else None
    regressors = {}
    if names := orjson.loads(row.regressor_names):
        columns = np.frombuffer(row.regressors, "<f8").astype(np.float64)
        regressors = dict(zip(names, np.split(columns, len(names)), strict=True))
    return SeriesRow(row.position, row.revision, Series(row.id, values, timeline, regressors))


def add_series(
    connection: Connection, edition_id: int, items: Iterable[Series], first_position: int = 0
) -> None:
    rows = (
        encode(item) | {"edition_id": edition_id, "position": position, "revision": 1}
        for position, item in enumerate(items, first_position)
    )
    while batch := list(islice(rows, BATCH)):
        connection.execute(insert(series), batch)


def series_between(
    connection: Connection, edition_id: int, first: int, end: int
) -> list[SeriesRow]:
    query = select(series).where(
        series.c.edition_id == edition_id, series.c.position >= first, series.c.position < end
    )
    return [decode(row) for row in connection.execute(query.order_by(series.c.position))]


def positions_of(connection: Connection, edition_id: int, ids: Sequence[str]) -> dict[str, int]:
    query = select(series.c.id, series.c.position).where(series.c.edition_id == edition_id)
    found: dict[str, int] = {}
    for start in range(0, len(ids), BATCH):
        batch = query.where(series.c.id.in_(ids[start : start + BATCH]))
        found.update((row.id, row.position) for row in connection.execute(batch))
    return found


def series_as_of(
    connection: Connection, edition_id: int, revisions: Sequence[tuple[int, int]]
) -> dict[int, Series]:
    """By position, the series at up to `BATCH` (position, revision) pairs."""
    found: dict[int, Series] = {}
    for table in (series, superseded_series):
        if wanted := [pair for pair in revisions if pair[0] not in found]:
            query = select(table).where(
                table.c.edition_id == edition_id,
                table.c.position.in_([position for position, _ in wanted]),
                tuple_(table.c.position, table.c.revision).in_(wanted),
            )
            found.update((row.position, decode(row).series) for row in connection.execute(query))
    return found
