"""Refreshing on a schedule."""

from fastapi import APIRouter, Response

from app.api.bodies import JsonRoute
from app.api.context import DEFAULT_LIMIT, Limit, Name, NameCursor, Service, page_of_records
from app.schemas.common import Page
from app.schemas.schedules import Schedule, ScheduleRequest
from app.services import schedules
from app.store.models import get_model
from app.store.schedules import SCHEDULES, ScheduleRecord

router = APIRouter(prefix="/v1", tags=["Schedules"], route_class=JsonRoute)


def _describe(schedule: ScheduleRecord) -> Schedule:
    return Schedule.model_validate(schedule, from_attributes=True)


@router.put("/models/{name}/schedule", status_code=201, responses={200: {"model": Schedule}})
def put_schedule(
    name: Name, body: ScheduleRequest, response: Response, service: Service
) -> Schedule:
    """Refresh a model at set times, or change or pause that."""
    with service.database.write() as connection:
        model = get_model(connection, name, lock=True)
        schedule, is_new = schedules.put_schedule(connection, model, body)
    response.status_code = 201 if is_new else 200
    return _describe(schedule)


@router.get("/models/{name}/schedule")
def get_schedule(name: Name, service: Service) -> Schedule:
    """Read a model's schedule and the time of its next run."""
    with service.database.read() as connection:
        return _describe(SCHEDULES.get(connection, get_model(connection, name)))


@router.get("/schedules")
def list_schedules(
    service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None
) -> Page[Schedule]:
    """List the schedules by the name of their model."""
    with service.database.read() as connection:
        rows = SCHEDULES.after(connection, cursor or "", limit + 1)
    return page_of_records(rows, limit, "model", _describe)


@router.delete("/models/{name}/schedule", status_code=204)
def delete_schedule(name: Name, service: Service) -> None:
    """Stop refreshing a model on a schedule."""
    with service.database.write() as connection:
        SCHEDULES.remove(connection, get_model(connection, name, lock=True))
