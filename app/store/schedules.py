"""Schedules."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from app.schemas.runs import Mode
from app.store.attachments import Attachments
from app.store.tables import now, schedules


@dataclass(frozen=True, kw_only=True)
class ScheduleRecord:
    model_id: int
    model: str
    cron: str
    timezone: str
    mode: Mode
    pull: bool | None
    next_run_at: datetime | None
    last_run_at: datetime | None

    @property
    def paused(self) -> bool:
        return self.next_run_at is None


SCHEDULES = Attachments(schedules, ScheduleRecord)


def due_model_ids(connection: Connection) -> list[int]:
    query = select(schedules.c.model_id).where(schedules.c.next_run_at <= now())
    return list(connection.scalars(query.order_by(schedules.c.next_run_at)))
