"""Datasets."""

from fastapi import APIRouter, Response

from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    Name,
    NameCursor,
    NumberCursor,
    SeriesIds,
    Service,
    page_of_positions,
)
from app.api.replies import json_reply
from app.errors import NotFound
from app.forecasting.series import quoted
from app.schemas.common import Page
from app.schemas.datasets import Dataset, DatasetRequest
from app.schemas.series import StoredSeries, stored_series
from app.services import datasets
from app.store import datasets as stored
from app.store.series import positions_of, series_between

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])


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
    items = [Dataset.model_validate(row._mapping) for row in rows[:limit]]
    return Page(items=items, next=items[-1].name if len(rows) > limit else None)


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
        page, following = page_of_positions(cursor, limit, dataset.series_count)
        spans = [(page.start, page.stop)]
        if ids:
            found = positions_of(connection, dataset.edition_id, ids)
            if unknown := [series_id for series_id in ids if series_id not in found]:
                raise NotFound(f"The dataset {name!r} has no series {quoted(unknown[:10])}.")
            spans, following = [(at, at + 1) for at in sorted(found.values())], None
        rows = [r for span in spans for r in series_between(connection, dataset.edition_id, *span)]
    return json_reply({"items": [stored_series(row.series) for row in rows], "next": following})


@router.delete("/{name}", status_code=204)
def delete_dataset(name: Name, service: Service) -> None:
    """Delete a dataset that no model uses."""
    with service.database.write() as connection:
        datasets.delete_dataset(connection, name)
