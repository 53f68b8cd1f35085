"""Series as rows."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, zip_longest
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    bindparam,
    delete,
    func,
    select,
    update,
)

from app.forecasting.groups.alignment import Extent
from app.forecasting.series.ends import DataEnds
from app.forecasting.series.series import Series, padded
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.typo_guard import Stretch
from app.store.bulk import BATCH, insert_rows, update_rows
from app.store.compression import compress, decompress
from app.store.datasets import DatasetRecord
from app.store.lookup import Lookup
from app.store.tables import series, superseded_series


class SeriesRow(NamedTuple):
    position: int
    revision: int
    series: Series


class SeriesEntry(NamedTuple):
    """A series in a listing, without its values."""

    position: int
    id: str
    length: int
    ended: bool


class Contents(NamedTuple):
    """The columns that hold a series."""

    id: str
    length: int
    timeline: str | None
    regressor_names: str
    values: bytes
    regressors: bytes
    future_regressors: bytes
    attributes: str
    ended: bool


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
# Both databases know a value's length without reading it.
SIZE = func.length(series.c["values"]) + func.length(series.c.regressors)
_COLUMNS = ("edition_id", "position", "revision", *Contents._fields)


def encode(item: Series) -> Contents:
    length, past, future = len(item.values), b"", b""
    if item.regressors:
        longest = max(length, *map(len, item.regressors.values()))
        table = np.array([padded(column, longest) for column in item.regressors.values()], "<f8")
        past, future = table[:, :length].tobytes(), table[:, length:].tobytes()
    return Contents(
        id=item.id,
        length=length,
        timeline=_timeline_text(item.timeline),
        regressor_names=orjson.dumps(list(item.regressors)).decode(),
        values=item.values.astype("<f8", copy=False).tobytes(),
        regressors=past,
        future_regressors=compress(future),
        attributes=orjson.dumps(item.attributes).decode(),
        ended=item.ended,
    )


@lru_cache(maxsize=4096)
def _timeline_text(timeline: Timeline | None) -> str | None:
    return orjson.dumps(timeline).decode() if timeline else None


@lru_cache(maxsize=4096)
def _timeline(text: str | None) -> Timeline | None:
    return Timeline(**orjson.loads(text)) if text else None


def decode(contents: Contents) -> Series:
    """The first `length` points, followed by the future regressors."""
    length, regressors = contents.length, {}
    values = np.frombuffer(contents.values, "<f8", length).astype(np.float64)
    if names := orjson.loads(contents.regressor_names):
        past, future = (
            np.frombuffer(numbers, "<f8").reshape(len(names), -1)
            for numbers in (contents.regressors, decompress(contents.future_regressors))
        )
        table = np.hstack([past[:, :length], future], dtype=np.float64)
        regressors = dict(zip(names, table, strict=True))
    attributes = orjson.loads(contents.attributes)
    timeline = _timeline(contents.timeline)
    return Series(contents.id, values, timeline, regressors, attributes, contents.ended)


def _decode(row: Sequence[Any]) -> SeriesRow:
    return SeriesRow(row[0], row[1], decode(Contents._make(row[2:])))


def add_series(
    connection: Connection, edition_id: int, contents: Iterable[Contents], first_position: int = 0
) -> None:
    rows = ((edition_id, at, 1, *item) for at, item in enumerate(contents, first_position))
    insert_rows(connection, series, _COLUMNS, rows)


def update_series(connection: Connection, edition_id: int, rows: Sequence[SeriesRow]) -> None:
    changes = ((row.revision, *encode(row.series)[1:], edition_id, row.position) for row in rows)
    update_rows(connection, series, ("revision", *Contents._fields[1:]), changes)


def _is_at(edition_id: int, position: int) -> ColumnElement[bool]:
    return (series.c.edition_id == edition_id) & (series.c.position == position)


def rename_series(connection: Connection, edition_id: int, position: int, new_id: str) -> None:
    connection.execute(update(series).where(_is_at(edition_id, position)).values(id=new_id))


def remove_series(connection: Connection, edition_id: int, position: int) -> None:
    connection.execute(delete(series).where(_is_at(edition_id, position)))


def supersede(connection: Connection, edition_id: int, rows: Sequence[SeriesRow]) -> None:
    """Keep series as they were before a correction, for the runs that saw them so."""
    old = ((edition_id, row.position, row.revision, *encode(row.series)) for row in rows)
    insert_rows(connection, superseded_series, _COLUMNS, old)


def holds_exactly(connection: Connection, edition_id: int, items: Sequence[Series]) -> bool:
    """Whether the edition has these series in this order, and no others."""

    def stored() -> Iterator[Contents]:
        for first in range(0, next_position(connection, edition_id), BATCH):
            span = {"edition": edition_id, "first": first, "end": first + BATCH}
            yield from (Contents._make(row[2:]) for row in connection.execute(_BETWEEN, span).all())

    # Another version of the library may compress the same numbers differently.
    return all(
        old and new and (old == new or encode(decode(old)) == new)
        for old, new in zip_longest(stored(), map(encode, items))
    )


def next_position(connection: Connection, edition_id: int) -> int:
    """The position after those of all the edition's series, superseded ones included."""
    highest = (
        connection.scalar(select(func.max(t.c.position)).where(t.c.edition_id == edition_id))
        for t in (series, superseded_series)
    )
    return max((int(position) + 1 for position in highest if position is not None), default=0)


def first_series(connection: Connection, edition_id: int) -> Series:
    query = _rows_of(series).order_by(series.c.position).limit(1)
    return _decode(connection.execute(query, {"edition": edition_id}).one()).series


def series_between(
    connection: Connection, edition_id: int, first: int, end: int
) -> list[SeriesRow]:
    rows = connection.execute(_BETWEEN, {"edition": edition_id, "first": first, "end": end})
    return [_decode(row) for row in rows.all()]


def series_from(
    connection: Connection, edition_id: int, first: int, limit: int, max_bytes: int
) -> tuple[list[SeriesRow], int | None]:
    """The series from the position `first` on, and the position of the next if there is one.

    They are at most `limit`, and as many as fit in `max_bytes`, though at least one.
    """
    query = select(series.c.position, SIZE).where(
        series.c.edition_id == edition_id, series.c.position >= first
    )
    found = connection.execute(query.order_by(series.c.position).limit(limit + 1)).all()
    if not found:
        return [], None
    count = max(1, bisect(list(accumulate(size for _, size in found[:limit])), max_bytes))
    rows = series_between(connection, edition_id, first, found[count - 1].position + 1)
    return rows, found[count].position if count < len(found) else None


def extents(connection: Connection, edition_id: int) -> dict[Extent, int]:
    """How many series have each extent. It bears the lowest of their ids."""
    timeline, length, ended = series.c["timeline", "length", "ended"]
    lowest_id = func.min(series.c.id)
    query = select(lowest_id, timeline, length, ended, func.count())
    query = query.where(series.c.edition_id == edition_id).group_by(timeline, length, ended)
    rows = connection.execute(query.order_by(timeline, ended, lowest_id))
    return {Extent(row[0], _timeline(row[1]), row[2], row[3]): row[4] for row in rows}


def series_ends(connection: Connection, edition_id: int) -> list[tuple[Timeline, int]]:
    """The timelines and lengths of the series that have time."""
    return [(e.timeline, e.length) for e in extents(connection, edition_id) if e.timeline]


def stretches(connection: Connection, edition_id: int, *, with_ended: bool) -> Counter[Stretch]:
    """How many series cover each stretch of time."""
    counts = Counter[Stretch]()
    for extent, count in extents(connection, edition_id).items():
        if with_ended or not extent.ended:
            counts[Stretch(extent.timeline, 0, extent.length - 1)] += count
    return counts


def data_ends(connection: Connection, dataset: DatasetRecord) -> DataEnds:
    """As a run would see them now."""
    counts = stretches(connection, dataset.edition_id, with_ended=False)
    return DataEnds.of(counts, implies_zeros=dataset.implies_zeros)


def all_ids(connection: Connection, edition_id: int) -> Iterator[str]:
    return iter(connection.scalars(select(series.c.id).where(series.c.edition_id == edition_id)))


def shared_regressors(connection: Connection, edition_id: int) -> list[str]:
    """If every series that has not ended has regressors, those of the first. Otherwise none."""
    names = select(series.c.regressor_names).where(
        series.c.edition_id == edition_id, ~series.c.ended
    )
    if connection.scalar(names.where(series.c.regressor_names == "[]").limit(1)):
        return []
    first = connection.scalar(names.order_by(series.c.position).limit(1))
    return list(orjson.loads(first or "[]"))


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
) -> list[SeriesEntry]:
    """The series from the position `first` on whose id holds `search`."""
    query = select(series.c.position, series.c.id, series.c.length, series.c.ended).where(
        series.c.edition_id == edition_id, series.c.position >= first
    )
    if not search.isascii():  # The databases know the two cases of ASCII letters only.
        query = query.where(series.c.id.regexp_match("".join(map(_in_either_case, search))))
    elif search:
        query = query.where(series.c.id.icontains(search, autoescape=True))
    rows = connection.execute(query.order_by(series.c.position).limit(limit))
    return list(map(SeriesEntry._make, rows))


def _in_either_case(letter: str) -> str:
    return f"(?:{'|'.join(map(re.escape, {letter, letter.lower(), letter.upper()}))})"


def contents_at(
    connection: Connection, edition_id: int, revisions: Mapping[int, int]
) -> dict[int, Contents]:
    """By position, each series at the revision that `revisions` gives for that position."""
    current = _AT.rows(connection, list(revisions), edition=edition_id)
    rows = [row for row in current if row.revision == revisions[row.position]]
    older = defaultdict(list)
    for position in revisions.keys() - {row.position for row in rows}:
        older[revisions[position]].append(position)
    for revision, positions in older.items():
        rows += _SUPERSEDED_AT.rows(connection, positions, edition=edition_id, revision=revision)
    return {row.position: Contents._make(row[2:]) for row in rows}
