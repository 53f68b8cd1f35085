"""Storing and deleting datasets."""

import hashlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, update

from app.errors import Conflict, InvalidInput
from app.forecasting.series import Series, quoted
from app.schemas.datasets import Dataset
from app.schemas.series import SeriesInput
from app.settings import Limits
from app.store.datasets import add_edition, delete_unused_editions, find_dataset, get_dataset
from app.store.models import models_using
from app.store.series import add_series, encode
from app.store.tables import datasets, now


def to_series(inputs: Sequence[SeriesInput], limits: Limits) -> list[Series]:
    """All of the series, or an error that names the first bad one."""
    limits.enforce("max_series_per_dataset", len(inputs), "The number of series", "series")
    converted = []
    for position, item in enumerate(inputs):
        try:
            converted.append(item.to_series(limits))
        except InvalidInput as error:
            message = f"Series {item.id!r}: {error.message}"
            raise type(error)(message, code=error.code, location=f"series.{position}") from error
    return converted


def _digest(series: Sequence[Series]) -> str:
    digest = hashlib.sha256()
    for item in series:
        fields = encode(item)
        numbers = fields.pop("values") + fields.pop("regressors")
        digest.update(f"{fields} {len(numbers)}".encode() + numbers)
    return digest.hexdigest()


def put_dataset(
    connection: Connection,
    name: str,
    series: Sequence[Series],
    *,
    replace: bool,
    reading: dict[str, Any] | None = None,
) -> tuple[Dataset, bool]:
    """The dataset, and whether it is new."""
    digest, existing = _digest(series), find_dataset(connection, name, lock=True)
    if existing and existing.digest == digest:
        return Dataset.model_validate(existing._mapping), False
    if existing and not replace:
        raise Conflict(
            f"The dataset {name!r} already holds other data. Add ?replace=true to replace it, or "
            "POST to its /observations to add to it.",
            code="dataset_exists",
        )
    edition_id, moment = add_edition(connection), now()
    add_series(connection, edition_id, series)
    fields = {
        "edition_id": edition_id,
        "series_count": len(series),
        "digest": digest,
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
