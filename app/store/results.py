"""What runs wrote for each series."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, bindparam, select

from app.store.bulk import insert_rows
from app.store.tables import results


class ResultRow(NamedTuple):
    position: int
    revision: int
    length: int
    status: str
    action: str | None
    model: bytes | None
    body: bytes
    estimated_revision: int | None = None


_OF_RUN = select(results).where(results.c.run_id == bindparam("run")).order_by(results.c.position)
_SPAN = _OF_RUN.where(
    results.c.position >= bindparam("first"), results.c.position < bindparam("end")
)
_LISTED = _OF_RUN.where(results.c.position.in_(bindparam("positions", expanding=True)))
_FINISHED = _SPAN.with_only_columns(results.c.position)
_BODIES = tuple(
    query.with_only_columns(results.c.position, results.c.body) for query in (_SPAN, _LISTED)
)
_ISSUED = tuple(
    query.with_only_columns(results.c.position, results.c.length, results.c.body).where(
        results.c.status != "failed"
    )
    for query in (_SPAN, _LISTED)
)


def add_results(connection: Connection, run_id: int, rows: Sequence[ResultRow]) -> None:
    insert_rows(
        connection, results, ("run_id", *ResultRow._fields), ((run_id, *row) for row in rows)
    )


def finished_positions(connection: Connection, run_id: int, first: int, end: int) -> set[int]:
    return set(connection.scalars(_FINISHED, {"run": run_id, "first": first, "end": end}).all())


def results_at(connection: Connection, run_id: int, positions: Sequence[int]) -> list[Row[Any]]:
    """The rows that exist, by rising position."""
    return _fetch(connection, (_SPAN, _LISTED), run_id, positions)


def bodies_at(connection: Connection, run_id: int, positions: Sequence[int]) -> dict[int, bytes]:
    return {row[0]: row[1] for row in _fetch(connection, _BODIES, run_id, positions)}


def issued_for(
    connection: Connection, run_id: int, positions: Sequence[int]
) -> list[tuple[int, int, bytes]]:
    """The position, length and body of the results that hold a forecast."""
    return _fetch(connection, _ISSUED, run_id, positions)


def _fetch(
    connection: Connection,
    queries: Sequence[Select[*tuple[Any, ...]]],
    run_id: int,
    positions: Sequence[int],
) -> list[Any]:
    if not positions:
        return []
    (span, listed), first, end = queries, min(positions), max(positions) + 1
    if end - first == len(positions):
        return list(connection.execute(span, {"run": run_id, "first": first, "end": end}).all())
    return list(connection.execute(listed, {"run": run_id, "positions": list(positions)}).all())
