"""Reading the one series that a picture shows. Without an id, that is the first."""

from typing import Any

import orjson
from sqlalchemy import Connection, Row

from app.errors import Conflict, NotFound
from app.forecasting.evaluation.backtest import SeriesBacktest
from app.forecasting.series.series import Series
from app.services.forecasts import Issued, finished_run, load_issued, positions_in
from app.store.datasets import get_dataset
from app.store.models import get_model
from app.store.results import results_at
from app.store.runs import get_run, latest_run
from app.store.series import positions_of, series_as_of, series_between


def dataset_series(connection: Connection, name: str, series_id: str | None) -> Series:
    edition, position = get_dataset(connection, name).edition_id, 0
    if series_id is not None:
        if not (found := positions_of(connection, edition, [series_id])):
            raise NotFound(f"The dataset {name!r} has no series with the id {series_id!r}.")
        position = found[series_id]
    return series_between(connection, edition, position, position + 1)[0].series


def _positions(connection: Connection, run: Row[Any], series_id: str | None) -> list[int]:
    return [0] if series_id is None else positions_in(connection, run, [series_id])


def issued_series(
    connection: Connection, name: str, number: int | None, series_id: str | None
) -> Issued:
    run = finished_run(connection, name, number)
    return load_issued(connection, run, _positions(connection, run, series_id))[0]


def backtested_series(
    connection: Connection, name: str, number: int | None, series_id: str | None
) -> tuple[Series, SeriesBacktest]:
    """The series as the backtest saw it, and its result."""
    model, path = get_model(connection, name), f"/v1/models/{name}/backtests"
    if number is None:
        run = latest_run(connection, model.id, "backtest", "succeeded")
        run = run or latest_run(connection, model.id, "backtest")
    else:
        run = get_run(connection, model, "backtest", number)
    if run is None:
        raise NotFound(f"The model {name!r} has no backtest to draw. POST to {path} first.")
    if run.done < run.total:
        message = f"Backtest {run.number} is {run.status}, so it cannot be drawn; see {path}."
        raise Conflict(message, code="run_not_finished")
    (row,) = results_at(connection, run.id, _positions(connection, run, series_id))
    series = series_as_of(connection, run.edition_id, [(row.position, row.revision)])
    return series[row.position].head(row.length), orjson.loads(row.body)
