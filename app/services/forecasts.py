"""Reading a stored model's forecasts: as they were issued, or computed anew without a refit."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Row

from app.errors import Conflict, InvalidInput, NotFound
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.results import Candidate
from app.forecasting.series.series import Series, padded, quoted
from app.schemas.encoding import to_json
from app.schemas.forecasts import StoredForecastOptions
from app.schemas.models import ModelRequest
from app.services.calls import check_forecast_options
from app.settings import Limits
from app.store.models import get_model, run_in_service
from app.store.results import bodies_at, results_at
from app.store.runs import get_run, latest_run
from app.store.series import positions_of, series_as_of

Futures = Mapping[str, Mapping[str, Floats]]
"""By series id, other future regressors to assume."""


class Issued(NamedTuple):
    """One series of a finished run, with the data as that run saw it."""

    body: bytes
    fitted: FittedModel | None
    series: Series


def finished_run(connection: Connection, name: str, number: int | None) -> Row[Any]:
    """The run of that number, or else the latest that succeeded. Readers see only whole runs."""
    if number is None and (run := run_in_service(connection, name)):
        return run
    model = get_model(connection, name)
    if number is None:
        run = latest_run(connection, model.id, "forecast")  # Its results say why it failed.
    else:
        run = get_run(connection, model, "forecast", number)
    if run is None or run.done < run.total:
        state = f"Run {run.number} is {run.status}" if run else "It has no run"
        raise Conflict(
            f"The model {name!r} has no finished forecast to give. {state}; see "
            f"/v1/models/{name}/runs.",
            code="run_not_finished",
        )
    return run


def positions_in(connection: Connection, run: Row[Any], ids: Sequence[str]) -> list[int]:
    found = positions_of(connection, run.edition_id, ids)
    if unknown := [name for name in ids if found.get(name, run.total) >= run.total]:
        noun = "Run" if run.kind == "forecast" else "Backtest"
        raise NotFound(f"{noun} {run.number} has no series with the id {quoted(unknown[:10])}.")
    return [found[series_id] for series_id in dict.fromkeys(ids)]


def chosen_positions(
    connection: Connection,
    run: Row[Any],
    ids: Sequence[str] | None,
    first: Iterable[str] = (),
) -> Sequence[int]:
    """Those of the series `ids`, or else of all, with the series `first` ahead of the others."""
    ahead = positions_in(connection, run, list(first))
    if ids:
        return positions_in(connection, run, ids)
    return list(dict.fromkeys([*ahead, *range(run.total)])) if ahead else range(run.total)


def load_issued(connection: Connection, run: Row[Any], positions: Sequence[int]) -> list[Issued]:
    rows = {row.position: row for row in results_at(connection, run.id, positions)}
    series = series_as_of(connection, run.edition_id, [(at, r.revision) for at, r in rows.items()])
    _check_whole(run, series, positions)
    return [
        Issued(
            row.body,
            FittedModel.from_record(row.model) if row.model else None,
            _with_issued_future(series[row.position].head(row.length), row.body),
        )
        for row in map(rows.__getitem__, positions)
    ]


def _check_whole(run: Row[Any], found: Sized, positions: Sized) -> None:
    if len(found) < len(positions):
        raise NotFound(f"Run {run.number} was deleted while it was being read. Ask again.")


def _with_issued_future(series: Series, body: bytes) -> Series:
    """The future regressors that the run used, even if they have been corrected since."""
    if not series.regressors:
        return series
    future = {}
    for name, issued in orjson.loads(body).get("future_regressors", {}).items():
        known = series.regressors[name][len(series.values) :]
        future[name] = padded(known, max(len(known), len(issued))).copy()
        future[name][: len(issued)] = as_floats(issued)
    return series.with_future(future)


def forecast_options_of(run: Row[Any], options: StoredForecastOptions) -> ForecastOptions:
    levels = run.definition["levels"] if options.levels is None else options.levels
    horizon = options.horizon or run.definition["horizon"]
    return ForecastOptions(horizon, tuple(levels), frozenset(options.include))


def plan_results(
    connection: Connection,
    run: Row[Any],
    positions: Sequence[int],
    options: StoredForecastOptions,
    futures: Futures,
    limits: Limits,
) -> Callable[[Budget, int], list[bytes]]:
    """Read what the results need, and return the rest of the work, which needs no database.

    Given a budget and a number of threads, that work gives the results as JSON.
    """
    forecast_options, issued = (
        forecast_options_of(run, options),
        forecast_options_of(run, StoredForecastOptions()),
    )
    check_forecast_options(forecast_options, limits, len(positions))
    if forecast_options == issued and not futures:
        bodies = bodies_at(connection, run.id, positions)
        _check_whole(run, bodies, positions)
        return lambda _budget, _threads: [bodies[position] for position in positions]
    items = load_issued(connection, run, positions)
    check_forecast_options(
        forecast_options, limits, len(items), sum(len(item.series.values) for item in items)
    )
    items = [_assuming(item, futures) for item in items]
    spec = ModelRequest.model_validate(run.definition).model

    def result(item: Issued, budget: Budget) -> bytes:
        if forecast_options == issued and item.series.id not in futures:
            return item.body
        return _recomputed(item, spec, forecast_options, budget.for_one_series())

    return lambda budget, threads: map_on_threads(lambda item: result(item, budget), items, threads)


def _assuming(item: Issued, futures: Futures) -> Issued:
    if not (future := futures.get(item.series.id)):
        return item
    try:
        return item._replace(series=item.series.with_future(future))
    except InvalidInput as error:
        location = f"future_regressors.{item.series.id}"
        raise InvalidInput(error.message, code=error.code, location=location) from error


def _recomputed(
    item: Issued, spec: Spec, forecast_options: ForecastOptions, budget: Budget
) -> bytes:
    body, fitted, series = item
    if fitted is None:
        return body

    def candidates() -> list[Candidate]:
        # They would outweigh the model in storage, and the same search finds them again.
        return fit(spec, series.head(fitted.selected_at), budget)[1]()

    result = guarded(
        series.id, lambda: report(fitted, series, forecast_options, budget, candidates)
    )
    issued = orjson.loads(body)
    result["refresh"] = issued["refresh"]
    spikes = [warning for warning in issued["warnings"] if warning["code"] == "new_spike"]
    result["warnings"] = [*result["warnings"], *spikes]
    return to_json(result)
