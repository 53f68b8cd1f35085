"""The heartbeats of the processes that share a PostgreSQL database."""

from datetime import timedelta

from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from app.store.tables import executors

_DATABASE_NOW = func.timezone("UTC", func.clock_timestamp())


def renew(connection: Connection, executor_id: str, threads: int, seconds: float) -> None:
    fields = {"threads": threads, "expires_at": _DATABASE_NOW + timedelta(seconds=seconds)}
    statement = insert(executors).values(id=executor_id, **fields)
    connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=fields))


def living(connection: Connection) -> dict[str, int]:
    """The threads of each process whose heartbeat has not expired."""
    query = select(executors.c.id, executors.c.threads)
    rows = connection.execute(query.where(executors.c.expires_at > _DATABASE_NOW))
    return {row.id: row.threads for row in rows}


def retire(connection: Connection, executor_id: str) -> None:
    """Forget this process, and those that died without saying so."""
    is_gone = (executors.c.id == executor_id) | (executors.c.expires_at < _DATABASE_NOW)
    connection.execute(delete(executors).where(is_gone))
