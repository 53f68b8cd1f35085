"""Reading the one series that a picture shows. Without an id, that is the first."""

from typing import cast

from sqlalchemy import Connection

from app.errors import Conflict, NotFound
from app.forecasting.evaluation.backtest import SeriesBacktest
from app.forecasting.series.series import Series
from app.services.forecasts import chosen_positions, finished_run, load_issued
from app.store.datasets import get_dataset
from app.store.models import get_model
from app.store.results import StoredResult
from app.store.runs import RunRecord, get_run, latest_run
from app.store.series import first_series, series_named


def dataset_series(connection: Connection, name: str, series_id: str | None) -> Series:
    edition_id = get_dataset(connection, name).edition_id
    if series_id is None:
        return first_series(connection, edition_id)
    if not (found := series_named(connection, edition_id, [series_id])):
        raise NotFound(f"The dataset {name!r} has no series with the id {series_id!r}.")
    return found[series_id].series


def _one_of(
    connection: Connection, run: RunRecord, series_id: str | None, group: str | None
) -> tuple[StoredResult, Series]:
    ids = None if series_id is None else [series_id]
    if not (positions := chosen_positions(connection, run, ids, group=group)[:1]):
        raise NotFound(f"Number {run.number} has no result to draw.")
    return load_issued(connection, run, positions, group)[0]


def issued_series(
    connection: Connection, name: str, number: int | None, series_id: str | None, group: str | None
) -> tuple[StoredResult, Series]:
    return _one_of(connection, finished_run(connection, name, number), series_id, group)


def backtested_series(
    connection: Connection, name: str, number: int | None, series_id: str | None, group: str | None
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
    if not run.is_whole:
        message = f"Backtest {run.number} is {run.status}, so it cannot be drawn; see {path}."
        raise Conflict(message, code="run_not_finished")
    issued, series = _one_of(connection, run, series_id, group)
    return series, cast(SeriesBacktest, issued.result())
