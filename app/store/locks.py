"""Locks on names, for resources that may have no row to lock yet.

To rule out deadlock, a transaction locks in this order: a name, a model's row, a dataset's row.
"""

import zlib

from sqlalchemy import Connection, Table, func, select


def lock_name(connection: Connection, table: Table, name: str) -> None:
    """Hold the name until the transaction ends. SQLite has one writer at a time anyway."""
    if connection.dialect.name == "postgresql":
        keys = (zlib.crc32(text.encode()) >> 1 for text in (table.name, name))
        connection.execute(select(func.pg_advisory_xact_lock(*keys)))
