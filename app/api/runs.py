"""The runs of a stored model."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.bodies import JsonRoute
from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    Name,
    NumberCursor,
    Parts,
    RunNumber,
    Service,
    page_of_records,
    parts_of,
)
from app.schemas.common import Page
from app.schemas.runs import UNFINISHED, Mode, Run, RunKind, RunRequest
from app.services import runs
from app.services.runs import describe_run, request_run
from app.store import runs as stored
from app.store.models import get_model

router = APIRouter(prefix="/v1/models/{name}/runs", tags=["Runs"], route_class=JsonRoute)

DEFAULT_WAIT, MAX_WAIT = 30.0, 120.0
Wait = Annotated[
    float,
    Query(ge=0, allow_inf_nan=False, description="Seconds to wait for the run, at most 120."),
]
IdempotencyKey = Annotated[
    str | None, Header(max_length=200, description="Repeating a key starts no second run.")
]
IgnoreFinished = Annotated[
    bool,
    Query(
        description="If it has ended already, answer with it as it is rather than with 409.",
        json_schema_extra={"example": True},  # Swagger UI prefers a default to `examples`.
    ),
]


def read_run(service: Parts, name: str, kind: RunKind, number: int) -> Run:
    with service.database.read() as connection:
        return runs.read_run(connection, name, kind, number)


async def wait_for_run(
    request: Request, response: Response, name: str, kind: RunKind, number: int, wait: float
) -> Run:
    """Wait for a run to end. The status is 201 if it did, and 202 if it goes on."""
    service, started = parts_of(request), time.monotonic()
    while True:
        run = await run_in_threadpool(read_run, service, name, kind, number)
        waited = time.monotonic() - started
        is_time_up = waited >= min(wait, MAX_WAIT) or service.stopping.is_set()
        if run.status not in UNFINISHED or is_time_up:
            break
        await asyncio.sleep(min(0.005 + waited / 10, 0.25))
    collection = "runs" if kind == "forecast" else "backtests"
    prefix = request.scope.get("root_path", "")
    response.headers["Location"] = f"{prefix}/v1/models/{name}/{collection}/{number}"
    response.status_code = 202 if run.status in UNFINISHED else 201
    return run


@router.post("", status_code=201, responses={202: {"model": Run}})
async def start_run(
    name: Name,
    request: Request,
    response: Response,
    service: Service,
    body: RunRequest | None = None,
    wait: Wait = DEFAULT_WAIT,
    mode: Annotated[Mode, Query(description="Unless the body gives one.")] = "auto",
    idempotency_key: IdempotencyKey = None,
) -> Run:
    """Refresh a model's forecasts from its dataset as it is now."""
    if body and "mode" in body.model_fields_set:
        mode = body.mode

    def start() -> int:
        with service.database.write() as connection:
            model = get_model(connection, name, lock=True)
            return request_run(
                connection, service.queue, model, mode=mode, idempotency_key=idempotency_key
            )

    number = await run_in_threadpool(start)
    return await wait_for_run(request, response, name, "forecast", number, wait)


def page_of_runs(
    service: Parts, name: str, kind: RunKind, cursor: str | None, limit: int
) -> Page[Run]:
    with service.database.read() as connection:
        model = get_model(connection, name)
        rows = stored.newest_runs(
            connection, model.id, kind, before=int(cursor or 0), limit=limit + 1
        )
    return page_of_records(rows, limit, "number", lambda row: describe_run(row, name))


@router.get("")
def list_runs(
    name: Name, service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NumberCursor = None
) -> Page[Run]:
    """List a model's runs, newest first."""
    return page_of_runs(service, name, "forecast", cursor, limit)


@router.get("/{number}")
def get_run(name: Name, number: RunNumber, service: Service) -> Run:
    """Read a run's status and progress."""
    return read_run(service, name, "forecast", number)


@router.post("/{number}/cancel")
def cancel_run(
    name: Name, number: RunNumber, service: Service, ignore_finished: IgnoreFinished = False
) -> Run:
    """Cancel a run that has not ended, which leaves the last good forecast in service."""
    with service.database.write() as connection:
        return runs.cancel_run(
            connection, service.queue, name, "forecast", number, ignore_finished=ignore_finished
        )


@router.delete("/{number}", status_code=204)
def delete_run(name: Name, number: RunNumber, service: Service) -> None:
    """Delete a run and its forecasts, unless they are in service. One under way is cancelled."""
    with service.database.write() as connection:
        runs.delete_run(connection, service.queue, name, "forecast", number)
