"""Finding a run's results by status, warning, attributes and change, without reading them."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Text, cast, func, literal_column, select
from sqlalchemy.dialects.postgresql import JSONB

from app.schemas.filters import ResultFilter
from app.store.tables import result_warnings, results, snapshots


def filtered_positions(
    connection: Connection,
    run_id: int,
    wanted: ResultFilter,
    among: Sequence[int] | None,
    limit: int | None,
) -> list[int]:
    """In the order of `wanted.sort`, and then of the run. `among` narrows the search."""
    query = select(results.c.position).where(results.c.run_id == run_id)
    if among is not None:
        query = query.where(results.c.position.in_(among))
    if wanted.status:
        query = query.where(results.c.status.in_(wanted.status))
        if "ok" not in wanted.status:  # A partial index is used only if its condition is spelt out.
            query = query.where(results.c.status != literal_column("'ok'"))
    if wanted.warning:
        warned = select(result_warnings.c.position).where(
            result_warnings.c.run_id == run_id, result_warnings.c.code.in_(wanted.warning)
        )
        query = query.where(results.c.position.in_(warned))
    if wanted.where:
        query = query.where(
            snapshots.c.run_id == run_id, snapshots.c.position == results.c.position
        )
        for name, texts in wanted.attributes.items():
            query = query.where(func.coalesce(_attribute(connection, name), "").in_(texts))
    if wanted.sort:
        query = query.order_by(results.c[f"{wanted.sort}_rank"])
    return list(connection.scalars(query.order_by(results.c.position).limit(limit)))


def _attribute(connection: Connection, name: str) -> ColumnElement[str]:
    if connection.dialect.name == "postgresql":
        return cast(snapshots.c.attributes, JSONB).op("->>", return_type=Text)(cast(name, Text))
    # SQLite's JSON paths cannot spell every name.
    pairs = func.json_each(snapshots.c.attributes).table_valued("key", "value")
    return select(pairs.c.value).where(pairs.c.key == name).scalar_subquery()


def warning_counts(connection: Connection, run_id: int) -> dict[str, int]:
    """By code, how many of the run's series have that warning."""
    code = result_warnings.c.code
    query = select(code, func.count()).where(result_warnings.c.run_id == run_id)
    return {row[0]: row[1] for row in connection.execute(query.group_by(code).order_by(code))}
