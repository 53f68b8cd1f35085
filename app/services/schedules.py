"""Setting schedules, and firing their ticks.

A tick starts its run and moves `next_run_at` on in one transaction, under the model's lock. So
it fires once, however many processes look, and ticks missed in downtime become a single run.
"""

from datetime import datetime

from sqlalchemy import Connection

from app.schemas.schedules import ScheduleRequest
from app.services import cron
from app.services.pulling import required_source
from app.services.queue import JobQueue
from app.services.runs import request_run
from app.store.database import after_commit
from app.store.models import ModelRecord, model_by_id
from app.store.runs import has_waiting_scheduled_run
from app.store.schedules import SCHEDULES, ScheduleRecord
from app.store.tables import now
from app.telemetry import SCHEDULE_LAG


def put_schedule(
    connection: Connection, model: ModelRecord, request: ScheduleRequest
) -> tuple[ScheduleRecord, bool]:
    """Set the schedule of a model that the caller has locked. True if it had none."""
    cron.check(request.cron, request.timezone)
    if request.pull:
        required_source(connection, model.dataset)
    existing = SCHEDULES.find(connection, model.id)
    next_run_at = None
    if not request.paused:
        # Repeating the request must not lose a tick that is due but has not fired yet.
        if existing and (existing.cron, existing.timezone) == (request.cron, request.timezone):
            next_run_at = existing.next_run_at
        next_run_at = next_run_at or cron.next_tick(request.cron, request.timezone, now())
    fields = request.model_dump(exclude={"paused"})
    schedule = SCHEDULES.save(connection, model, next_run_at=next_run_at, **fields)
    return schedule, existing is None


def fire_if_due(connection: Connection, queue: JobQueue, model_id: int, moment: datetime) -> None:
    model = model_by_id(connection, model_id, lock=True)
    schedule = SCHEDULES.find(connection, model_id)
    if not (model and schedule and schedule.next_run_at and schedule.next_run_at <= moment):
        return
    changes = {"next_run_at": cron.next_tick(schedule.cron, schedule.timezone, moment)}
    # A scheduled run that still waits behind another will read the newest data anyway. Without
    # this, a schedule that is faster than its runs would pile them up for ever.
    if not has_waiting_scheduled_run(connection, model_id):
        request_run(
            connection, queue, model, mode=schedule.mode, pull=schedule.pull, trigger="schedule"
        )
        changes["last_run_at"] = moment
    SCHEDULES.save(connection, model, **changes)
    lag = (moment - schedule.next_run_at).total_seconds()
    after_commit(connection, lambda: SCHEDULE_LAG.observe(lag))
