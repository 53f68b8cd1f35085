"""What runs wrote for each series."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from app.store.bulk import insert_rows
from app.store.lookup import Lookup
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


_OF_RUN = select(results).where(results.c.run_id == bindparam("run"))
_FINISHED = _OF_RUN.with_only_columns(results.c.position).where(
    results.c.position >= bindparam("first"), results.c.position < bindparam("end")
)
_WHOLE = Lookup(_OF_RUN, results.c.position)
_BODIES = Lookup(_OF_RUN.with_only_columns(results.c.position, results.c.body), results.c.position)
_ISSUED = Lookup(
    _OF_RUN.with_only_columns(results.c.position, results.c.length, results.c.body).where(
        results.c.status != "failed"
    ),
    results.c.position,
)


def add_results(connection: Connection, run_id: int, rows: Sequence[ResultRow]) -> None:
    insert_rows(
        connection, results, ("run_id", *ResultRow._fields), ((run_id, *row) for row in rows)
    )


def finished_positions(connection: Connection, run_id: int, first: int, end: int) -> set[int]:
    return set(connection.scalars(_FINISHED, {"run": run_id, "first": first, "end": end}).all())


def results_at(connection: Connection, run_id: int, positions: Sequence[int]) -> list[Row[Any]]:
    """The rows that exist, by rising position."""
    return sorted(_WHOLE.rows(connection, positions, run=run_id), key=attrgetter("position"))


def bodies_at(connection: Connection, run_id: int, positions: Sequence[int]) -> dict[int, bytes]:
    return {row[0]: row[1] for row in _BODIES.rows(connection, positions, run=run_id)}


def issued_for(connection: Connection, run_id: int, positions: Sequence[int]) -> list[Any]:
    """The position, length and body of the results that hold a forecast."""
    return _ISSUED.rows(connection, positions, run=run_id)
