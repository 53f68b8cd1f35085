"""Running a source's query, and collecting its rows in an Arrow table."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from operator import itemgetter
from typing import Any

import pyarrow as pa
from sqlalchemy import CursorResult

from app.connectors.databases import connected
from app.connectors.sql_query import to_statement
from app.outbound.deadline import Deadline
from app.settings import Limits

_MAX_BATCH_ROWS, _MAX_BATCH_BYTES = 20_000, 8_000_000


def run_query(url: str, query: str, since: datetime, limits: Limits, deadline: Deadline) -> Any:
    """The query's rows. `since` has an offset if the dataset has a time zone."""
    with connected(url, deadline, read_only=True) as connection:
        statement = to_statement(query, since, connection.dialect.name)
        # On PostgreSQL this declares a cursor, which takes one SELECT and nothing else.
        with connection.execute(statement, execution_options={"stream_results": True}) as result:
            return _collect(result, limits, deadline)


def _collect(result: CursorResult[Any], limits: Limits, deadline: Deadline) -> Any:
    names = list(result.keys())
    batches: list[list[Any]] = []
    row_count, byte_count, batch_rows = 0, 0, 1
    # SQLAlchemy has read the first row ahead. The driver gives the others unwrapped.
    rows: Sequence[Any] = result.fetchmany(batch_rows)
    while rows:
        batches.append([_to_array(list(map(itemgetter(at), rows))) for at in range(len(names))])
        batch_bytes = sum(array.nbytes for array in batches[-1])
        row_count, byte_count = row_count + len(rows), byte_count + batch_bytes
        limits.enforce("max_pull_rows", row_count, "The number of rows so far", "query")
        limits.enforce("max_unpacked_bytes", byte_count, "The rows' size in bytes so far", "query")
        deadline.check()
        # Batches start small, so that huge rows reach the limit before they fill the memory.
        fitting = _MAX_BATCH_BYTES * len(rows) // max(batch_bytes, 1)
        batch_rows = max(1, min(4 * batch_rows, fitting, _MAX_BATCH_ROWS))
        rows = result.cursor.fetchmany(batch_rows)
    columns = [_joined([batch[index] for batch in batches]) for index in range(len(names))]
    return pa.Table.from_arrays(columns, names)


def _to_array(cells: Sequence[object]) -> Any:
    """Numbers and times keep their type. Anything else, or a mixture, becomes text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, float} or kinds in ({str}, {date}, {datetime}, {bool}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells)
    texts = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    if kinds == {Decimal}:
        # Whole numbers may be ids, whose digits a float would round.
        for kind in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return texts.cast(kind)
    return texts


def _joined(arrays: Sequence[Any]) -> Any:
    kinds = {array.type for array in arrays} - {pa.null()}
    if kinds == {pa.int64(), pa.float64()}:
        kinds = {pa.float64()}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    return pa.chunked_array([array.cast(kind, safe=False) for array in arrays], kind)
