"""Setting schedules, and firing their ticks.

A tick starts its run and moves `next_run_at` on in one transaction, under the model's lock. So
it fires once, however many processes look, and ticks missed in downtime become a single run.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row

from app.schemas.schedules import Schedule, ScheduleRequest
from app.services import cron
from app.services.queue import JobQueue
from app.services.runs import request_run
from app.store.attachments import attach, find_attached
from app.store.database import after_commit
from app.store.models import lock_model
from app.store.runs import runs_of
from app.store.tables import now, runs, schedules
from app.telemetry import SCHEDULE_LAG


def describe_schedule(row: Row[Any], model_name: str) -> Schedule:
    is_paused = row.next_run_at is None
    return Schedule.model_validate({**row._mapping, "model": model_name, "paused": is_paused})


def put_schedule(
    connection: Connection, model: Row[Any], request: ScheduleRequest
) -> tuple[Schedule, bool]:
    """Set the schedule of a model that the caller has locked. True if it had none."""
    cron.check(request.cron, request.timezone)
    existing = find_attached(connection, schedules, model.id)
    next_run_at = None
    if not request.paused:
        # Repeating the request must not lose a tick that is due but has not fired yet.
        if existing and (existing.cron, existing.timezone) == (request.cron, request.timezone):
            next_run_at = existing.next_run_at
        next_run_at = next_run_at or cron.next_tick(request.cron, request.timezone, now())
    fields = request.model_dump(exclude={"paused"})
    row = attach(connection, schedules, model.id, next_run_at=next_run_at, **fields)
    return describe_schedule(row, model.name), existing is None


def fire_if_due(connection: Connection, queue: JobQueue, model_id: int, moment: datetime) -> None:
    model = lock_model(connection, model_id)
    schedule = find_attached(connection, schedules, model_id)
    if not (model and schedule and schedule.next_run_at and schedule.next_run_at <= moment):
        return
    changes = {"next_run_at": cron.next_tick(schedule.cron, schedule.timezone, moment)}
    # A scheduled run that still waits behind another will read the newest data anyway. Without
    # this, a schedule that is faster than its runs would pile them up for ever.
    waiting = runs_of(model_id, "forecast").where(
        runs.c.status == "queued", runs.c.trigger == "schedule", runs.c.edition_id.is_(None)
    )
    if connection.execute(waiting).first() is None:
        request_run(connection, queue, model, mode=schedule.mode, trigger="schedule")
        changes["last_run_at"] = moment
    attach(connection, schedules, model_id, **changes)
    lag = (moment - schedule.next_run_at).total_seconds()
    after_commit(connection, lambda: SCHEDULE_LAG.observe(lag))
