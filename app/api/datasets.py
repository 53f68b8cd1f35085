"""Datasets."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from typing_extensions import TypedDict

from app.api.bodies import JsonRoute
from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    Name,
    NameCursor,
    NumberCursor,
    SeriesIds,
    Service,
    page_of_positions,
    page_of_rows,
)
from app.api.replies import json_reply
from app.errors import NotFound
from app.forecasting.series.series import quoted
from app.schemas.common import Label, Page
from app.schemas.datasets import Dataset, DatasetRequest
from app.schemas.series import StoredSeries, stored_series
from app.services import datasets
from app.store import datasets as stored
from app.store.series import affordable_end, ids_from, positions_of, series_between, series_named

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"], route_class=JsonRoute)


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
    return page_of_rows(rows, limit, "name", lambda row: Dataset.model_validate(row._mapping))


@router.get("/{name}")
def get_dataset(name: Name, service: Service) -> Dataset:
    """Describe a dataset."""
    with service.database.read() as connection:
        return Dataset.model_validate(stored.get_dataset(connection, name)._mapping)


@router.get("/{name}/series", response_model=Page[StoredSeries])
def list_series(
    name: Name,
    service: Service,
    ids: SeriesIds = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Read a dataset's series."""
    with service.database.read() as connection:
        dataset = stored.get_dataset(connection, name)
        if ids:
            found = positions_of(connection, dataset.edition_id, ids)
            if unknown := [series_id for series_id in ids if series_id not in found]:
                raise NotFound(f"The dataset {name!r} has no series {quoted(unknown[:10])}.")
            page, following = page_of_positions(cursor, limit, len(found))
            chosen = list(dict.fromkeys(ids))[page.start : page.stop]
            named = series_named(connection, dataset.edition_id, chosen)
            rows = [named[series_id] for series_id in chosen if series_id in named]
        else:
            # Long series make a shorter page, rather than one that is over the limit.
            first, size = int(cursor or 0), 8 * service.settings.max_reply_numbers
            end = affordable_end(connection, dataset.edition_id, first, first + limit, size)
            page, following = page_of_positions(cursor, end - first, dataset.series_count)
            rows = series_between(connection, dataset.edition_id, page.start, page.stop)
    numbers = sum(datasets.size_of(row.series) for row in rows) // 8
    service.settings.enforce(
        "max_reply_numbers", numbers, "The count of numbers on the page", "limit"
    )
    return json_reply({"items": [stored_series(row.series) for row in rows], "next": following})


class SeriesEntry(TypedDict):
    id: str
    length: int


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
    items = [SeriesEntry(id=row.id, length=row.length) for row in rows[:limit]]
    following = str(rows[limit].position) if len(rows) > limit else None
    return json_reply({"items": items, "next": following})


@router.delete("/{name}", status_code=204)
def delete_dataset(name: Name, service: Service) -> None:
    """Delete a dataset that no model uses."""
    with service.database.write() as connection:
        datasets.delete_dataset(connection, name)
