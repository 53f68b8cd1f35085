"""Storing and deleting datasets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import eq
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, update

from app.errors import Conflict, InvalidInput
from app.forecasting.series.series import Series, quoted
from app.schemas.datasets import Dataset
from app.schemas.series import SeriesInput
from app.settings import Limits
from app.store.datasets import add_edition, delete_unused_editions, find_dataset, get_dataset
from app.store.locks import lock_name
from app.store.models import models_using
from app.store.series import add_series, encode, stored_contents
from app.store.tables import datasets, now

# A few timestamps far apart make a long series, so a small body can ask for much memory.
SIZE_SUBJECT = "The size in bytes of the series, counting their gaps,"


@contextmanager
def blaming(series_id: str | None, position: int) -> Iterator[None]:
    """Have bad input name the series that it came in."""
    try:
        yield
    except InvalidInput as error:
        message = f"Series {series_id!r}: {error.message}"
        raise type(error)(message, code=error.code, location=f"series.{position}") from error


def size_of(series: Series) -> int:
    longest = max(map(len, series.regressors.values()), default=0)
    return 8 * (len(series.values) + longest * len(series.regressors))


def to_series(inputs: Sequence[SeriesInput], limits: Limits) -> list[Series]:
    """All of the series, or an error that names the first bad one."""
    converted, size = [], 0
    for position, item in enumerate(inputs):
        with blaming(item.id, position):
            converted.append(item.to_series(limits))
        size += size_of(converted[-1])
        limits.enforce("max_unpacked_bytes", size, SIZE_SUBJECT, "series")
    return converted


def _holds(connection: Connection, dataset: Row[Any], series: Sequence[Series]) -> bool:
    stored = stored_contents(connection, dataset.edition_id)
    return dataset.series_count == len(series) and all(map(eq, stored, map(encode, series)))


def put_dataset(
    connection: Connection,
    name: str,
    series: Sequence[Series],
    *,
    replace: bool,
    reading: dict[str, Any] | None = None,
) -> tuple[Dataset, bool]:
    """The dataset, and whether it is new."""
    lock_name(connection, datasets, name)
    existing = find_dataset(connection, name, lock=True)
    if existing and _holds(connection, existing, series):
        return Dataset.model_validate(existing._mapping), False
    if existing and not replace:
        raise Conflict(
            f"The dataset {name!r} already holds other data. Add ?replace=true to replace it, or "
            "POST to its /observations to add to it.",
            code="dataset_exists",
        )
    edition_id, moment = add_edition(connection), now()
    add_series(connection, edition_id, map(encode, series))
    fields = {
        "edition_id": edition_id,
        "series_count": len(series),
        "reading": reading,
        "updated_at": moment,
    }
    if existing:
        connection.execute(update(datasets).where(datasets.c.name == name).values(fields))
        delete_unused_editions(connection)
    else:
        connection.execute(insert(datasets).values(name=name, created_at=moment, **fields))
    return Dataset.model_validate(get_dataset(connection, name)._mapping), not existing


def delete_dataset(connection: Connection, name: str) -> None:
    get_dataset(connection, name, lock=True)
    if users := models_using(connection, name):
        raise Conflict(
            f"The dataset {name!r} is used by {quoted(users)}. Delete those models first.",
            code="dataset_in_use",
        )
    connection.execute(delete(datasets).where(datasets.c.name == name))
    delete_unused_editions(connection)
