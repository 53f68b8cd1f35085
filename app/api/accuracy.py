"""How good the issued forecasts turned out to be."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.computing import compute
from app.api.context import Group, Limit, Name, NumberCursor, SeriesIds, Service
from app.api.replies import json_reply
from app.api.routing import Route
from app.schemas.accuracy import Accuracy
from app.services.accuracy import accuracy

router = APIRouter(prefix="/v1", route_class=Route, tags=["Accuracy"])

LastRuns = Annotated[
    int | None, Query(ge=1, lt=2**31, description="Score only so many of the latest runs.")
]


@router.get("/models/{name}/accuracy", response_model=Accuracy)
async def get_accuracy(
    name: Name,
    request: Request,
    service: Service,
    ids: SeriesIds = None,
    group: Group = None,
    last_runs: LastRuns = None,
    limit: Limit = 20,
    cursor: NumberCursor = None,
) -> Response:
    """Score the issued forecasts against the actuals that came later."""
    page = slice(int(cursor or 0), int(cursor or 0) + limit)
    return await compute(
        request,
        lambda budget: json_reply(
            accuracy(service.database, name, ids, group, last_runs, page, budget)
        ),
    )
