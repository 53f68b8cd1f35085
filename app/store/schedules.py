"""Which schedules are due."""

from sqlalchemy import Connection, select

from app.store.tables import now, schedules


def due_model_ids(connection: Connection) -> list[int]:
    query = select(schedules.c.model_id).where(schedules.c.next_run_at <= now())
    return list(connection.scalars(query.order_by(schedules.c.next_run_at)))
