"""How much work is waiting."""

from sqlalchemy import Connection, func, select

from app.schemas.runs import UNFINISHED
from app.store.tables import runs


def backlog(connection: Connection) -> tuple[dict[str, float], float]:
    """The unfinished runs by status, and the series that they have yet to do."""
    query = select(runs.c.status, func.count(), func.sum(runs.c.total - runs.c.done))
    rows = connection.execute(query.where(runs.c.status.in_(UNFINISHED)).group_by(runs.c.status))
    counts = list(rows)
    return {status: count for status, count, _ in counts}, sum(left for _, _, left in counts)
