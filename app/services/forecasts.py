"""Reading a stored model's forecasts: as they were issued, or computed anew without a refit."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized

from sqlalchemy import Connection

from app.errors import Conflict, InvalidInput, NotFound
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import guarded, with_attributes
from app.forecasting.pipeline.fitting import fit
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.results import Candidate
from app.forecasting.series.series import Series, quoted
from app.schemas.encoding import to_json
from app.schemas.forecasts import StoredForecastOptions
from app.services.calls import check_forecast_options
from app.settings import Limits
from app.store.models import get_model
from app.store.results import IssuedForecast, bodies_at, issued_at
from app.store.runs import RunRecord, get_run, latest_run, run_in_service
from app.store.snapshots import positions_by_id, series_seen

Futures = Mapping[str, Mapping[str, Floats]]
"""By series id, other future regressors to assume."""


def finished_run(connection: Connection, name: str, number: int | None) -> RunRecord:
    """The run of that number, or else the latest that succeeded. Readers see only whole runs."""
    model = get_model(connection, name)
    if number is None:
        # If none has succeeded, the results of the latest say why.
        run = run_in_service(connection, model.id) or latest_run(connection, model.id, "forecast")
    else:
        run = get_run(connection, model, "forecast", number)
    if run is None or not run.is_whole:
        state = f"Run {run.number} is {run.status}" if run else "It has no run"
        raise Conflict(
            f"The model {name!r} has no finished forecast to give. {state}; see "
            f"/v1/models/{name}/runs.",
            code="run_not_finished",
        )
    return run


def positions_in(connection: Connection, run: RunRecord, ids: Sequence[str]) -> list[int]:
    found = positions_by_id(connection, run.id, ids)
    if unknown := [name for name in ids if name not in found]:
        noun = "Run" if run.kind == "forecast" else "Backtest"
        raise NotFound(f"{noun} {run.number} has no series with the id {quoted(unknown[:10])}.")
    return [found[series_id] for series_id in dict.fromkeys(ids)]


def chosen_positions(
    connection: Connection,
    run: RunRecord,
    ids: Sequence[str] | None,
    first: Iterable[str] = (),
) -> Sequence[int]:
    """Those of the series `ids`, or else of all, with the series `first` ahead of the others."""
    ahead = positions_in(connection, run, list(first))
    if ids:
        return positions_in(connection, run, ids)
    return list(dict.fromkeys([*ahead, *range(run.total)])) if ahead else range(run.total)


def load_issued(
    connection: Connection, run: RunRecord, positions: Sequence[int]
) -> list[tuple[IssuedForecast, Series]]:
    """Each result, and its series as the run saw it."""
    issued = issued_at(connection, run.id, positions)
    _check_whole(run, issued, positions)
    series = series_seen(connection, run, [item.entry for item in issued])
    return list(zip(issued, series, strict=True))


def _check_whole(run: RunRecord, found: Sized, positions: Sized) -> None:
    if len(found) < len(positions):
        raise NotFound(f"Run {run.number} was deleted while it was being read. Ask again.")


def forecast_options_of(run: RunRecord, options: StoredForecastOptions) -> ForecastOptions:
    levels = run.definition["levels"] if options.levels is None else options.levels
    horizon = options.horizon or run.definition["horizon"]
    return ForecastOptions(horizon, tuple(levels), frozenset(options.include))


def plan_results(
    connection: Connection,
    run: RunRecord,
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
    points = sum(len(series.values) for _, series in items)
    check_forecast_options(forecast_options, limits, len(items), points)
    items = [(stored, _assuming(series, futures)) for stored, series in items]
    spec = run.request.model

    def result(stored: IssuedForecast, series: Series, budget: Budget) -> bytes:
        if forecast_options == issued and series.id not in futures:
            return stored.body
        return _recomputed(stored, series, spec, forecast_options, budget.for_one_series())

    return lambda budget, threads: map_on_threads(
        lambda item: result(*item, budget), items, threads
    )


def _assuming(series: Series, futures: Futures) -> Series:
    if not (future := futures.get(series.id)):
        return series
    try:
        return series.with_future(future)
    except InvalidInput as error:
        location = f"future_regressors.{series.id}"
        raise InvalidInput(error.message, code=error.code, location=location) from error


def _recomputed(
    stored: IssuedForecast, series: Series, spec: Spec, options: ForecastOptions, budget: Budget
) -> bytes:
    if (fitted := stored.fitted()) is None:
        return stored.body

    def candidates() -> list[Candidate]:
        # They would outweigh the model in storage, and the same search finds them again.
        return fit(spec, series.head(fitted.selected_at), budget)[1]()

    result = guarded(series.id, lambda: report(fitted, series, options, budget, candidates))
    issued = stored.result()
    result["refresh"] = issued["refresh"]
    spikes = [warning for warning in issued["warnings"] if warning["code"] == "new_spike"]
    result["warnings"] = [*result["warnings"], *spikes]
    return to_json(with_attributes(result, series.attributes))
