"""Finding the rows for a list of keys, in time that does not grow with the table."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ARRAY, Column, Connection, Select, bindparam, func, select, true

from app.store.bulk import batches


class Lookup:
    """`query` for each of many values of `key`, which must leave it at most one row."""

    def __init__(self, query: Select[*tuple[Any, ...]], key: Column[Any]) -> None:
        self._listed = query.where(key.in_(bindparam("keys", expanding=True)))
        # Given a list, PostgreSQL may prefer to scan a whole edition or run, and do so again for
        # each batch. A subquery with a limit leaves it no choice but to probe the index.
        keys = func.unnest(bindparam("keys", type_=ARRAY(key.type)))
        each = keys.table_valued("key").render_derived()
        found = query.where(key == each.c.key).limit(1).lateral()
        self._probed = select(found).select_from(each).join(found, true())

    def rows(self, connection: Connection, keys: Sequence[Any], **values: int) -> list[Any]:
        """In no set order. `values` are the query's own parameters."""
        query = self._probed if connection.dialect.name == "postgresql" else self._listed
        rows: list[Any] = []
        for batch in batches(dict.fromkeys(keys)):
            rows += connection.execute(query, {"keys": batch, **values}).all()
        return rows
