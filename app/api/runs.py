"""The runs of a stored model."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection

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
from app.schemas.sources import Pull
from app.services import runs
from app.services.pulling import required_source
from app.services.run_ends import RunName, on_end
from app.services.runs import describe_run, request_run
from app.store import runs as stored
from app.store.models import get_model

router = APIRouter(prefix="/v1/models/{name}/runs", tags=["Runs"], route_class=JsonRoute)

Job = TypeVar("Job", Run, Pull)

DEFAULT_WAIT, MAX_WAIT = 30.0, 120.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.25  # Between two looks at a run.
Wait = Annotated[
    float,
    Query(ge=0, allow_inf_nan=False, description="Seconds to wait for its end, at most 120."),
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
    path = f"/v1/models/{name}/{'runs' if kind == 'forecast' else 'backtests'}/{number}"
    read = partial(runs.read_run, name=name, kind=kind, number=number)
    ended, loop = asyncio.Event(), asyncio.get_running_loop()
    with on_end(RunName(name, kind, number), partial(loop.call_soon_threadsafe, ended.set)):
        return await wait_for_end(request, response, read, path, wait, ended)


async def wait_for_end(
    request: Request,
    response: Response,
    read: Callable[[Connection], Job],
    path: str,
    wait: float,
    ended: asyncio.Event | None = None,
) -> Job:
    """Wait for the run or pull at `path` to end. The status is 201 if it did, and else 202.

    `ended` is set if it ends in this process.
    """
    service, started, wait = parts_of(request), time.monotonic(), min(wait, MAX_WAIT)
    # SQLite admits no other process, and each look takes time from the work that is awaited.
    shortest_pause = _LONGEST_PAUSE if ended and service.database.is_sqlite else _SHORTEST_PAUSE
    ended = ended or asyncio.Event()

    def look() -> Job:
        with service.database.read() as connection:
            return read(connection)

    while True:
        job = await run_in_threadpool(look)
        waited = time.monotonic() - started
        is_time_up = waited >= wait or service.stopping.is_set()
        if job.status not in UNFINISHED or is_time_up:
            break
        pause = min(shortest_pause + waited / 10, _LONGEST_PAUSE, wait - waited)
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), pause)
        ended.clear()
    response.headers["Location"] = request.scope.get("root_path", "") + path
    response.status_code = 202 if job.status in UNFINISHED else 201
    return job


@router.post("", status_code=201, responses={202: {"model": Run}})
async def start_run(
    name: Name,
    request: Request,
    response: Response,
    service: Service,
    body: RunRequest | None = None,
    wait: Wait = DEFAULT_WAIT,
    mode: Annotated[Mode, Query(description="Unless the body gives one.")] = "auto",
    pull: Annotated[bool | None, Query(description="Unless the body says.")] = None,
    idempotency_key: IdempotencyKey = None,
) -> Run:
    """Refresh a model's forecasts from its dataset as it is now."""
    if body and "mode" in body.model_fields_set:
        mode = body.mode
    if body and body.pull is not None:
        pull = body.pull

    def start() -> int:
        with service.database.write() as connection:
            model = get_model(connection, name, lock=True)
            if pull:
                required_source(connection, model.dataset)
            return request_run(
                connection,
                service.queue,
                model,
                mode=mode,
                pull=pull,
                idempotency_key=idempotency_key,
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
