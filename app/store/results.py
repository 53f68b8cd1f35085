"""What runs wrote for each series."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, insert, select

from app.store.tables import results


class ResultRow(NamedTuple):
    position: int
    revision: int
    length: int
    status: str
    action: str | None
    model: bytes | None
    body: bytes


def add_results(connection: Connection, run_id: int, rows: Sequence[ResultRow]) -> None:
    if rows:
        connection.execute(insert(results), [row._asdict() | {"run_id": run_id} for row in rows])


def finished_positions(connection: Connection, run_id: int, first: int, end: int) -> set[int]:
    query = select(results.c.position).where(
        results.c.run_id == run_id, results.c.position >= first, results.c.position < end
    )
    return set(connection.scalars(query))


def results_at(connection: Connection, run_id: int, positions: Sequence[int]) -> list[Row[Any]]:
    query = select(results).where(results.c.run_id == run_id).order_by(results.c.position)
    if isinstance(positions, range):
        within = results.c.position.between(positions.start, positions.stop - 1)
    else:
        within = results.c.position.in_(positions)
    return list(connection.execute(query.where(within)))
