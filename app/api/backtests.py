"""Backtests, in one call and stored."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.bodies import JsonRoute
from app.api.computing import compute
from app.api.context import (
    DEFAULT_LIMIT,
    Group,
    Limit,
    Name,
    NumberCursor,
    Parts,
    RunNumber,
    SeriesIds,
    Service,
)
from app.api.replies import json_reply
from app.api.runs import (
    DEFAULT_WAIT,
    IdempotencyKey,
    IgnoreFinished,
    Wait,
    page_of_runs,
    wait_for_run,
)
from app.schemas.backtests import (
    BacktestReply,
    BacktestRequest,
    StoredBacktest,
    StoredBacktestRequest,
)
from app.schemas.common import Page
from app.schemas.runs import UNFINISHED, Run
from app.services import backtests, runs
from app.services.backtests import backtest_all

router = APIRouter(prefix="/v1", route_class=JsonRoute)
STORED = "/models/{name}/backtests"


@router.post("/backtest", response_model=BacktestReply, tags=["One call"])
async def backtest(body: BacktestRequest, request: Request, service: Service) -> Response:
    """Score models on each series' own past, beside the seasonal naive, and store nothing."""
    threads = service.settings.call_threads
    return await compute(request, lambda budget: json_reply(backtest_all(body, budget, threads)))


def _page(
    service: Parts,
    name: str,
    number: int,
    ids: Sequence[str] | None = None,
    group: str | None = None,
    cursor: str | None = None,
    limit: int = DEFAULT_LIMIT,
) -> dict[str, Any]:
    with service.database.read() as connection:
        return backtests.read_backtest(
            connection, name, number, ids, group, cursor, limit, service.settings
        )


@router.post(
    STORED,
    status_code=201,
    response_model=StoredBacktest,
    responses={202: {"model": StoredBacktest}},
    tags=["Backtests"],
)
async def start_backtest(
    name: Name,
    request: Request,
    response: Response,
    service: Service,
    body: StoredBacktestRequest | None = None,
    wait: Wait = DEFAULT_WAIT,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Backtest a model on every series of its dataset, and keep the results."""
    options = body or StoredBacktestRequest()

    def start() -> int:
        with service.database.write() as connection:
            return backtests.start_backtest(
                connection, service.queue, name, options, idempotency_key, service.settings
            )

    number = await run_in_threadpool(start)
    await wait_for_run(request, response, name, "backtest", number, wait)
    page = await run_in_threadpool(_page, service, name, number)
    reply = json_reply(page, 202 if page["status"] in UNFINISHED else 201)
    reply.headers["Location"] = response.headers["Location"]
    return reply


@router.get(STORED, tags=["Backtests"])
def list_backtests(
    name: Name, service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NumberCursor = None
) -> Page[Run]:
    """List a model's backtests, newest first."""
    return page_of_runs(service, name, "backtest", cursor, limit)


@router.get(STORED + "/{number}", response_model=StoredBacktest, tags=["Backtests"])
def get_backtest(
    name: Name,
    number: RunNumber,
    service: Service,
    ids: SeriesIds = None,
    group: Group = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Read a backtest's status and progress, and its results once it has finished."""
    return json_reply(_page(service, name, number, ids, group, cursor, limit))


@router.post(STORED + "/{number}/cancel", tags=["Backtests"])
def cancel_backtest(
    name: Name, number: RunNumber, service: Service, ignore_finished: IgnoreFinished = False
) -> Run:
    """Cancel a backtest that has not ended."""
    with service.database.write() as connection:
        return runs.cancel_run(
            connection, service.queue, name, "backtest", number, ignore_finished=ignore_finished
        )


@router.delete(STORED + "/{number}", status_code=204, tags=["Backtests"])
def delete_backtest(name: Name, number: RunNumber, service: Service) -> None:
    """Delete a backtest and its results, and stop it if it has not ended."""
    with service.database.write() as connection:
        runs.delete_run(connection, service.queue, name, "backtest", number)
