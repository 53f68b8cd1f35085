"""Which schedules are due."""

from sqlalchemy import Connection, func, select

from app.store.tables import now, schedules


def due_model_ids(connection: Connection) -> list[int]:
    query = select(schedules.c.model_id).where(schedules.c.next_run_at <= now())
    return list(connection.scalars(query.order_by(schedules.c.next_run_at)))


def schedule_lag(connection: Connection) -> float:
    """How many seconds late the most overdue tick is."""
    earliest = connection.scalar(select(func.min(schedules.c.next_run_at)))
    return max(0.0, (now() - earliest).total_seconds()) if earliest else 0.0
