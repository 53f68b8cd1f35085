"""Datasets."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.models import Example

from app.api.bodies import DatasetRoute
from app.api.computing import compute
from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    Name,
    NameCursor,
    NumberCursor,
    Parts,
    SeriesIds,
    Service,
    page_of_records,
)
from app.api.replies import json_reply
from app.api.tables import TABLE_REPLIES, ReplyFormat, prepared
from app.forecasting.budget import Budget
from app.schemas.common import Label, Page
from app.schemas.datasets import (
    ChangeReply,
    Dataset,
    DatasetRequest,
    RemovalReply,
    SeriesChange,
    SeriesEntry,
)
from app.schemas.examples import DEMO_SERIES
from app.schemas.forecasts import TableFormat
from app.schemas.series import StoredSeries, Timestamp, stored_series
from app.services import datasets, series_edits
from app.store import datasets as stored
from app.store.series import ids_from

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"], route_class=DatasetRoute)

RequiredIds = Annotated[
    list[Label],
    Query(
        alias="id",
        min_length=1,
        max_length=1000,
        openapi_examples={"demo": {"value": [DEMO_SERIES["id"]]}},
    ),
]
_BOUND = "Inclusive: a timestamp, or for a series without time a position counted from 0."
_LATER = {"a mistyped year": Example(value="2042-01-01")}


@router.put("/{name}", status_code=201, responses={200: {"model": Dataset}})
def put_dataset(
    name: Name, body: DatasetRequest, response: Response, service: Service, replace: bool = False
) -> Dataset:
    """Store series under a name. The same content again changes nothing."""
    series = datasets.to_series(body.series, service.settings)
    with service.database.write() as connection:
        dataset, is_new = datasets.put_dataset(connection, name, series, replace=replace)
    response.status_code = 201 if is_new else 200
    return dataset


@router.get("")
def list_datasets(
    service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None
) -> Page[Dataset]:
    """List the datasets by name."""
    with service.database.read() as connection:
        rows = stored.datasets_after(connection, cursor or "", limit + 1)
    return page_of_records(rows, limit, "name", datasets.describe_dataset)


@router.get("/{name}")
def get_dataset(name: Name, service: Service) -> Dataset:
    """Describe a dataset."""
    with service.database.read() as connection:
        return datasets.describe_dataset(stored.get_dataset(connection, name))


@router.get("/{name}/series", response_model=Page[StoredSeries], responses=TABLE_REPLIES)
async def list_series(
    name: Name,
    request: Request,
    service: Service,
    ids: SeriesIds = None,
    kind: ReplyFormat = "json",
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Read a dataset's series."""
    if kind != "json":
        return await compute(request, partial(_table, service, name, ids, kind))

    def page() -> Response:
        with service.database.read() as connection:
            series, following = datasets.page_of_series(
                connection, name, ids, cursor, limit, service.settings
            )
        return json_reply({"items": list(map(stored_series, series)), "next": following})

    return await run_in_threadpool(page)


def _table(
    service: Parts, name: str, ids: list[str] | None, kind: TableFormat, budget: Budget
) -> Response:
    from app.services.series_tables import series_batches

    with service.database.read() as connection:  # One snapshot, even while points are added.
        return prepared(kind, name, series_batches(connection, name, ids, budget), sheet="series")


@router.patch("/{name}/series")
def change_series(
    name: Name, ids: RequiredIds, body: SeriesChange, service: Service
) -> ChangeReply:
    """Rename a series, or change the attributes of some, or end them."""
    with service.database.write() as connection:
        return {"items": series_edits.change_series(connection, name, ids, body)}


@router.delete("/{name}/series")
def delete_series(
    name: Name,
    ids: RequiredIds,
    service: Service,
    start: Annotated[
        Timestamp | None, Query(alias="from", description=_BOUND, openapi_examples=_LATER)
    ] = None,
    end: Annotated[Timestamp | None, Query(alias="to", description=_BOUND)] = None,
) -> RemovalReply:
    """Remove series, or with `from` or `to` some of their points. Kept runs keep what they saw."""
    with service.database.write() as connection:
        if start is None and end is None:
            return series_edits.delete_series(connection, name, ids)
        return series_edits.delete_points(connection, name, ids, start, end)


@router.get("/{name}/ids", response_model=Page[SeriesEntry])
def list_series_ids(
    name: Name,
    service: Service,
    search: Annotated[Label, Query(description="Only ids that hold this text.")] = "",
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """List a dataset's series by id and length, without their values."""
    with service.database.read() as connection:
        edition_id = stored.get_dataset(connection, name).edition_id
        rows = ids_from(connection, edition_id, int(cursor or 0), limit + 1, search)
    items = [
        {"id": row.id, "length": row.length} | ({"ended": True} if row.ended else {})
        for row in rows[:limit]
    ]
    following = str(rows[limit].position) if len(rows) > limit else None
    return json_reply({"items": items, "next": following})


@router.delete("/{name}", status_code=204)
def delete_dataset(name: Name, service: Service) -> None:
    """Delete a dataset that no model uses."""
    with service.database.write() as connection:
        datasets.delete_dataset(connection, name)
