"""A dataset's source, and its pulls."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.bodies import JsonRoute
from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    NumberCursor,
    RunNumber,
    Service,
    page_of_records,
)
from app.api.runs import DEFAULT_WAIT, Wait, wait_for_end
from app.schemas.common import NAME_PATTERN, Page
from app.schemas.runs import UNFINISHED
from app.schemas.sources import SCOPE_DESCRIPTION, Pull, PullScope, Source, SourceRequest
from app.services import pulls
from app.services.pulls import describe_pull
from app.store import pulls as stored

router = APIRouter(prefix="/v1/datasets/{name}", tags=["Connections"], route_class=JsonRoute)

Name = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples={"sales": {"value": "sales"}})]


async def _wait_for_pull(
    request: Request, response: Response, name: str, number: int, wait: float
) -> Pull:
    return await wait_for_end(
        request,
        response,
        lambda connection: describe_pull(stored.get_pull(connection, name, number)),
        f"/v1/datasets/{name}/pulls/{number}",
        wait,
    )


@router.put("/source", status_code=201, responses={200: {"model": Source}, 202: {"model": Source}})
async def put_source(
    name: Name,
    body: SourceRequest,
    request: Request,
    response: Response,
    service: Service,
    wait: Wait = DEFAULT_WAIT,
    replace: Annotated[bool, Query(description="Replace the dataset's data.")] = False,
) -> Source:
    """Pull a dataset from a source, now and before each run. If this pull fails, nothing is set."""

    def start() -> tuple[int, bool]:
        with service.database.write() as connection:
            return pulls.put_source(
                connection, service.queue, name, body, service.settings, replace=replace
            )

    number, is_new = await run_in_threadpool(start)
    pull = await _wait_for_pull(request, response, name, number, wait)
    if not (is_new or pull.status in UNFINISHED):
        response.status_code = 200
    return pulls.describe_new_source(body, pull)


@router.get("/source")
def get_source(name: Name, service: Service) -> Source:
    """Read a dataset's source and its latest pull."""
    with service.database.read() as connection:
        return pulls.read_source(connection, name)


@router.delete("/source", status_code=204)
def delete_source(name: Name, service: Service) -> None:
    """Stop pulling. The dataset keeps its data."""
    with service.database.write() as connection:
        pulls.delete_source(connection, name)


@router.post("/pulls", status_code=201, responses={202: {"model": Pull}})
async def start_pull(
    name: Name,
    request: Request,
    response: Response,
    service: Service,
    wait: Wait = DEFAULT_WAIT,
    scope: Annotated[PullScope, Query(description=SCOPE_DESCRIPTION)] = "recent",
) -> Pull:
    """Pull from the dataset's source now."""

    def start() -> int:
        with service.database.write() as connection:
            return pulls.request_pull(connection, service.queue, name, scope)

    return await _wait_for_pull(request, response, name, await run_in_threadpool(start), wait)


@router.get("/pulls")
def list_pulls(
    name: Name, service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NumberCursor = None
) -> Page[Pull]:
    """List a dataset's last 1,000 pulls, newest first."""
    with service.database.read() as connection:
        rows = pulls.list_pulls(connection, name, int(cursor or 0), limit + 1)
    return page_of_records(rows, limit, "number", describe_pull)


@router.get("/pulls/{number}")
def get_pull(name: Name, number: RunNumber, service: Service) -> Pull:
    """Read a pull's status and counts."""
    with service.database.read() as connection:
        return describe_pull(stored.get_pull(connection, name, number))
