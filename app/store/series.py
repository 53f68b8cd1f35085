"""Series as rows."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, count
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Row, Select, Table, bindparam, func, select

from app.forecasting.series.series import Series, padded
from app.forecasting.series.timeline import Timeline
from app.store.bulk import BATCH, insert_rows, update_rows
from app.store.lookup import Lookup
from app.store.tables import series, superseded_series


class SeriesRow(NamedTuple):
    position: int
    revision: int
    series: Series


class Contents(NamedTuple):
    """The columns that hold a series."""

    id: str
    length: int
    timeline: str | None
    regressor_names: str
    values: bytes
    regressors: bytes


def _rows_of(table: Table) -> Select[*tuple[Any, ...]]:
    columns = (table.c[name] for name in ("position", "revision", *Contents._fields))
    return select(*columns).where(table.c.edition_id == bindparam("edition"))


# Statements are built once: building one costs more than SQLite takes to run it.
_BETWEEN = (
    _rows_of(series)
    .where(series.c.position >= bindparam("first"), series.c.position < bindparam("end"))
    .order_by(series.c.position)
)
_NAMED = Lookup(_rows_of(series), series.c.id)
_POSITIONS = Lookup(_rows_of(series).with_only_columns(series.c.id, series.c.position), series.c.id)
_AT = Lookup(_rows_of(series), series.c.position)
_SUPERSEDED_AT = Lookup(
    _rows_of(superseded_series).where(superseded_series.c.revision == bindparam("revision")),
    superseded_series.c.position,
)
_COLUMNS = ("edition_id", "position", "revision", *Contents._fields)


def encode(item: Series) -> Contents:
    names, regressors = "[]", b""
    if item.regressors:
        longest = max(map(len, item.regressors.values()))
        columns = [padded(column, longest) for column in item.regressors.values()]
        names = orjson.dumps(list(item.regressors)).decode()
        regressors = np.array(columns, "<f8").tobytes()
    values = item.values.astype("<f8", copy=False).tobytes()
    return Contents(
        item.id, len(item.values), _timeline_text(item.timeline), names, values, regressors
    )


@lru_cache(maxsize=4096)
def _timeline_text(timeline: Timeline | None) -> str | None:
    return orjson.dumps(timeline).decode() if timeline else None


@lru_cache(maxsize=4096)
def _timeline(text: str | None) -> Timeline | None:
    return Timeline(**orjson.loads(text)) if text else None


def _decode(row: Sequence[Any]) -> SeriesRow:
    position, revision, series_id, _, timeline, names, numbers, columns = row
    values, regressors = np.frombuffer(numbers, "<f8").astype(np.float64), {}
    if names := orjson.loads(names):
        table = np.frombuffer(columns, "<f8").astype(np.float64)
        regressors = dict(zip(names, np.split(table, len(names)), strict=True))
    return SeriesRow(position, revision, Series(series_id, values, _timeline(timeline), regressors))


def add_series(
    connection: Connection, edition_id: int, contents: Iterable[Contents], first_position: int = 0
) -> None:
    rows = ((edition_id, at, 1, *item) for at, item in enumerate(contents, first_position))
    insert_rows(connection, series, _COLUMNS, rows)


def update_series(connection: Connection, edition_id: int, rows: Sequence[SeriesRow]) -> None:
    changes = ((row.revision, *encode(row.series)[1:], edition_id, row.position) for row in rows)
    update_rows(connection, series, ("revision", *Contents._fields[1:]), changes)


def supersede(connection: Connection, edition_id: int, rows: Sequence[SeriesRow]) -> None:
    """Keep series as they were before a correction, for the results that saw them so."""
    old = ((edition_id, row.position, row.revision, *encode(row.series)) for row in rows)
    insert_rows(connection, superseded_series, _COLUMNS, old)


def stored_contents(connection: Connection, edition_id: int) -> Iterator[Contents]:
    for first in count(0, BATCH):
        span = {"edition": edition_id, "first": first, "end": first + BATCH}
        if not (rows := connection.execute(_BETWEEN, span).all()):
            return
        yield from (Contents._make(row[2:]) for row in rows)


def series_between(
    connection: Connection, edition_id: int, first: int, end: int
) -> list[SeriesRow]:
    rows = connection.execute(_BETWEEN, {"edition": edition_id, "first": first, "end": end})
    return [_decode(row) for row in rows.all()]


def affordable_end(
    connection: Connection, edition_id: int, first: int, end: int, max_bytes: int
) -> int:
    """The end of the series from `first` on that fit in `max_bytes`, with at least one."""
    # Both databases know a value's length without reading it.
    size = func.length(series.c["values"]) + func.length(series.c.regressors)
    query = select(size).where(
        series.c.edition_id == edition_id, series.c.position >= first, series.c.position < end
    )
    totals = list(accumulate(connection.scalars(query.order_by(series.c.position))))
    return first + max(1, bisect(totals, max_bytes))


def series_named(
    connection: Connection, edition_id: int, ids: Sequence[str]
) -> dict[str, SeriesRow]:
    """By id, those that the edition has."""
    rows = _NAMED.rows(connection, ids, edition=edition_id)
    return {row.series.id: row for row in map(_decode, rows)}


def positions_of(connection: Connection, edition_id: int, ids: Sequence[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in _POSITIONS.rows(connection, ids, edition=edition_id)}


def ids_from(
    connection: Connection, edition_id: int, first: int, limit: int, search: str = ""
) -> Sequence[Row[Any, Any, Any]]:
    """The position, id and length of the series from `first` on whose id holds `search`."""
    query = select(series.c.position, series.c.id, series.c.length).where(
        series.c.edition_id == edition_id, series.c.position >= first
    )
    if not search.isascii():  # The databases know the two cases of ASCII letters only.
        query = query.where(series.c.id.regexp_match("".join(map(_in_either_case, search))))
    elif search:
        query = query.where(series.c.id.icontains(search, autoescape=True))
    return connection.execute(query.order_by(series.c.position).limit(limit)).all()


def _in_either_case(letter: str) -> str:
    return f"(?:{'|'.join(map(re.escape, {letter, letter.lower(), letter.upper()}))})"


def series_as_of(
    connection: Connection, edition_id: int, revisions: Sequence[tuple[int, int]]
) -> dict[int, Series]:
    """By position, the series at those (position, revision) pairs."""
    wanted, older = dict(revisions), defaultdict(list)
    current = _AT.rows(connection, list(wanted), edition=edition_id)
    rows = [row for row in current if row.revision == wanted[row.position]]
    for position in wanted.keys() - {row.position for row in rows}:
        older[wanted[position]].append(position)
    for revision, positions in older.items():
        rows += _SUPERSEDED_AT.rows(connection, positions, edition=edition_id, revision=revision)
    return {row.position: row.series for row in map(_decode, rows)}
