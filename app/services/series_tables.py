"""A dataset's series as Arrow tables. This loads Arrow, so import it on first use."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from app.exports.series_table import SeriesTable
from app.forecasting.budget import Budget
from app.services.datasets import known_ids
from app.store.datasets import get_dataset
from app.store.series import series_from, series_named
from app.store.series_columns import series_columns

_BATCH_SERIES, _BATCH_BYTES = 1_000, 1_000_000


def series_batches(
    connection: Connection, name: str, ids: Sequence[str] | None, budget: Budget
) -> Iterator[Any]:
    """Its columns are those of the whole dataset, whichever series are chosen."""
    dataset = get_dataset(connection, name)
    edition_id, chosen = dataset.edition_id, known_ids(connection, dataset, ids or ())
    table = SeriesTable(*series_columns(connection, edition_id))
    for series_id in chosen:
        budget.check()
        yield table.rows([series_named(connection, edition_id, [series_id])[series_id].series])
    first = None if chosen else 0
    while first is not None:
        budget.check()
        rows, first = series_from(connection, edition_id, first, _BATCH_SERIES, _BATCH_BYTES)
        yield table.rows([row.series for row in rows])
