"""Storing, reading and deleting datasets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from app.errors import Conflict, InvalidInput, NotFound
from app.forecasting.series.series import Series, quoted
from app.schemas.datasets import Dataset
from app.schemas.series import SeriesInput, check_total_size
from app.services.paging import page_of_positions
from app.settings import Limits
from app.store.datasets import (
    DatasetRecord,
    add_dataset,
    add_edition,
    delete_unused_editions,
    get_dataset,
    lock_dataset_name,
    remove_dataset,
    update_dataset,
)
from app.store.models import models_using
from app.store.series import (
    add_series,
    encode,
    holds_exactly,
    positions_of,
    series_from,
    series_named,
)


@contextmanager
def blaming(series_id: str | None, position: int | None = None) -> Iterator[None]:
    """Have bad input name the series that it came in."""
    try:
        yield
    except InvalidInput as error:
        message = f"Series {series_id!r}: {error.message}"
        location = None if position is None else f"series.{position}"
        raise type(error)(message, code=error.code, location=location) from error


def size_of(series: Series) -> int:
    longest = max(map(len, series.regressors.values()), default=0)
    return 8 * (len(series.values) + longest * len(series.regressors))


def to_series(inputs: Sequence[SeriesInput], limits: Limits) -> list[Series]:
    """All of the series, or an error that names the first bad one."""
    check_total_size(inputs, limits)
    converted = []
    for position, item in enumerate(inputs):
        with blaming(item.id, position):
            converted.append(item.to_series(limits))
    return converted


def describe_dataset(dataset: DatasetRecord) -> Dataset:
    return Dataset.model_validate(dataset, from_attributes=True)


def put_dataset(
    connection: Connection,
    name: str,
    series: Sequence[Series],
    *,
    replace: bool,
    reading: dict[str, Any] | None = None,
) -> tuple[Dataset, bool]:
    """The dataset, and whether it is new. Without a `reading`, it keeps the one that it had."""
    existing = lock_dataset_name(connection, name)
    if existing and holds_exactly(connection, existing.edition_id, series):
        if replace and reading and reading != existing.reading:
            existing = update_dataset(connection, name, reading=reading)
        return describe_dataset(existing), False
    if existing and not replace:
        raise Conflict(
            f"The dataset {name!r} already holds other data. Add ?replace=true to replace it, or "
            "POST to its /observations to add to it.",
            code="dataset_exists",
        )
    edition_id = add_edition(connection)
    add_series(connection, edition_id, map(encode, series))
    reading = reading or (existing.reading if existing else None)
    save = update_dataset if existing else add_dataset
    saved = save(connection, name, edition_id=edition_id, series_count=len(series), reading=reading)
    if existing:
        delete_unused_editions(connection)
    return describe_dataset(saved), not existing


def known_ids(connection: Connection, dataset: DatasetRecord, ids: Sequence[str]) -> list[str]:
    """The ids without repeats, or an error if the dataset lacks one."""
    found = positions_of(connection, dataset.edition_id, ids)
    if unknown := [series_id for series_id in ids if series_id not in found]:
        raise NotFound(f"The dataset {dataset.name!r} has no series {quoted(unknown[:10])}.")
    return list(dict.fromkeys(ids))


def page_of_series(
    connection: Connection,
    name: str,
    ids: Sequence[str] | None,
    cursor: str | None,
    limit: int,
    limits: Limits,
) -> tuple[list[Series], str | None]:
    """The series on a page, and the next page's cursor."""
    dataset = get_dataset(connection, name)
    if ids:
        ids = known_ids(connection, dataset, ids)
        page, following = page_of_positions(cursor, limit, len(ids))
        chosen = ids[page.start : page.stop]
        named = series_named(connection, dataset.edition_id, chosen)
        rows = [named[series_id] for series_id in chosen]
    else:
        # Long series make a shorter page, rather than one that is over the limit.
        first, size = int(cursor or 0), 8 * limits.max_reply_numbers
        rows, after = series_from(connection, dataset.edition_id, first, limit, size)
        following = None if after is None else str(after)
    numbers = sum(size_of(row.series) for row in rows) // 8
    limits.enforce("max_reply_numbers", numbers, "The count of numbers on the page", "limit")
    return [row.series for row in rows], following


def delete_dataset(connection: Connection, name: str) -> None:
    get_dataset(connection, name, lock=True)
    if users := models_using(connection, name):
        raise Conflict(
            f"The dataset {name!r} is used by {quoted(users)}. Delete those models first.",
            code="dataset_in_use",
        )
    remove_dataset(connection, name)
