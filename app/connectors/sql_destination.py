"""Writing a run's forecast table into a database, in one transaction."""

import io
import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.csv
from psycopg import sql
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Double,
    Index,
    MetaData,
    String,
    Table,
    Text,
    delete,
    func,
    inspect,
    select,
)
from sqlalchemy.types import TypeEngine

from app.connectors.databases import connected
from app.errors import ConnectionFailed
from app.exports.tables import TIME_COLUMNS
from app.forecasting.series.series import quoted
from app.outbound.deadline import Deadline
from app.schemas.connections import MAX_IDENTIFIER_BYTES, Keep

_HAS_OFFSET = re.compile(r"T.*[+-]")
_SQLITE_PARAMETERS = 4_000  # In one statement.


def write_run(
    url: str,
    table_name: str,
    batches: Iterable[Any],
    *,
    model: str,
    run: int,
    keep: Keep,
    deadline: Deadline,
) -> int:
    """Replace the run's rows, or all of the model's, and return how many were written.

    `batches` are Arrow tables with the same columns, `model` and `run` among them. There is at
    least one. Doing this twice leaves the rows once.
    """
    remaining, row_count = iter(batches), 0
    first = next(remaining)
    table = _table_for(first, table_name)
    with connected(url, deadline, read_only=False) as connection:
        _create_or_check(connection, table)
        # A worker that was given up for dead may still be writing this run.
        _lock(connection, f"{table_name}/{model}")
        replaced = delete(table).where(table.c.model == model)
        connection.execute(replaced if keep == "latest" else replaced.where(table.c.run == run))
        write = _WRITERS.get(connection.dialect.name, _insert)
        for batch in chain([first], remaining):
            write(connection, table, batch)
            row_count += len(batch)
            deadline.check()
        connection.commit()
    return row_count


def _table_for(batch: Any, name: str) -> Table:
    if long := [c for c in batch.column_names if len(c.encode()) > MAX_IDENTIFIER_BYTES]:
        raise ConnectionFailed(
            f"A column's name may take {MAX_IDENTIFIER_BYTES} bytes, so rename the attribute "
            f"{quoted(long)}."
        )
    columns = [Column(c, _sql_type(c, batch[c]), quote=True) for c in batch.column_names]
    return Table(name, MetaData(), *columns, Index(None, "model", "run"), quote=True)


def _sql_type(name: str, cells: Any) -> TypeEngine[Any]:
    if name in TIME_COLUMNS:
        # Days are timestamps too, so that daily and hourly models can share a table.
        is_zoned = any(_HAS_OFFSET.search(text) for text in cells.drop_null().unique().to_pylist())
        return Text().with_variant(DateTime(timezone=is_zoned), "postgresql")
    if pa.types.is_integer(cells.type):
        return BigInteger()
    if pa.types.is_floating(cells.type):
        return Double()
    if pa.types.is_boolean(cells.type):
        return Boolean()
    return String(100) if name == "model" else Text()  # Not every database can index any text.


def _create_or_check(connection: Connection, table: Table) -> None:
    if not inspect(connection).has_table(table.name):
        _lock(connection, table.name)  # Two models may each find their shared table missing.
        table.create(connection, checkfirst=True)
    found = [column["name"] for column in inspect(connection).get_columns(table.name)]
    missing = [name for name in table.columns.keys() if name not in found]  # noqa: SIM118
    extra = [name for name in found if name not in table.columns]
    if missing or extra:
        faults = [f"lacks {quoted(missing)}"] if missing else []
        faults += [f"also has {quoted(extra[:20])}"] if extra else []
        raise ConnectionFailed(
            f"The table {table.name!r} has other columns than the forecast table: it "
            f"{' and '.join(faults)}. It was left as it is. Name another table, or alter this one."
        )


def _lock(connection: Connection, key: str) -> None:
    """Until the transaction ends. On SQLite, the transaction holds the whole database already."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(key.encode()))))


def _copy(connection: Connection, table: Table, batch: Any) -> None:
    rows = io.BytesIO()
    pyarrow.csv.write_csv(batch, rows, pyarrow.csv.WriteOptions(include_header=False))
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(
        sql.Identifier(table.name), sql.SQL(", ").join(map(sql.Identifier, batch.column_names))
    )
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(statement) as copy:
        copy.write(rows.getbuffer())


def _insert_into_sqlite(connection: Connection, table: Table, batch: Any) -> None:
    """Binding values is most of the work, so a column that never varies is bound once."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    varying = [name for name in batch.column_names if name == "id" or _varies(batch[name])]
    shared = batch.drop_columns(varying)[:1].to_pydict()
    target = f"{quote(table.name)} ({', '.join(map(quote, [*shared, *varying]))})"
    cells, width = _row_by_row(batch.select(varying)), len(varying)
    marks = f"({', '.join('?' * width)})"
    size = max((_SQLITE_PARAMETERS - len(shared)) // width, 1) * width
    for first in range(0, len(cells), size):
        values = cells[first : first + size]
        rows = ", ".join([marks] * (len(values) // width))
        connection.exec_driver_sql(
            f"INSERT INTO {target} SELECT {'?, ' * len(shared)}* FROM (VALUES {rows})",
            (*chain.from_iterable(shared.values()), *values),
        )


def _varies(column: Any) -> bool:
    return pa.types.is_floating(column.type) or len(column.unique()) > 1


def _row_by_row(batch: Any) -> Sequence[object]:
    """A null number becomes NaN, which SQLite stores as null."""
    cells: list[object] = [None] * (batch.num_rows * batch.num_columns)
    for index, column in enumerate(batch.columns):
        cells[index :: batch.num_columns] = column.to_numpy().tolist()
    return cells


def _insert(connection: Connection, table: Table, batch: Any) -> None:
    if len(batch):
        connection.execute(table.insert(), batch.to_pylist())


_WRITERS = {"postgresql": _copy, "sqlite": _insert_into_sqlite}
