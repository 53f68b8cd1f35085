"""Reading a stored model's forecasts: as they were issued, or computed anew without a refit."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.errors import Conflict, NotFound
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.fitting import fit
from app.forecasting.pipeline.report import ForecastOptions, report, updated
from app.forecasting.results import Candidate
from app.forecasting.series.series import Series, quoted
from app.schemas.encoding import to_json
from app.schemas.stored_forecasts import Scenario, StoredForecastOptions
from app.services.calls import check_forecast_options
from app.services.what_if import affected_positions, assuming
from app.settings import Limits
from app.store.database import Database
from app.store.models import get_model
from app.store.results import IssuedForecast, bodies_at, issued_at
from app.store.runs import RunRecord, get_run, latest_run, run_in_service
from app.store.snapshots import positions_by_id, series_seen


@dataclass(frozen=True)
class Selection:
    """Which results of a finished run a caller wants, and what to report of them."""

    run: RunRecord
    positions: Sequence[int]
    options: ForecastOptions
    scenario: Scenario = field(default_factory=Scenario)
    affected: frozenset[int] = frozenset()  # The positions of the series that the scenario is for.

    @property
    def is_as_issued(self) -> bool:
        return self.options == self.run.request.forecast_options and not self.affected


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
    first: Sequence[int] = (),
) -> Sequence[int]:
    """Those of the series `ids`, or else of all, with the positions `first` ahead of the others."""
    if ids:
        return positions_in(connection, run, ids)
    return list(dict.fromkeys([*first, *range(run.total)])) if first else range(run.total)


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


def select_results(
    connection: Connection,
    name: str,
    asked: StoredForecastOptions,
    ids: Sequence[str] | None,
    scenario: Scenario,
    limits: Limits,
) -> Selection:
    run = finished_run(connection, name, asked.run)
    levels = run.request.levels if asked.levels is None else asked.levels
    options = asked.to_options(asked.horizon or run.request.horizon, levels)
    check_forecast_options(options, limits)
    affected = positions_in(connection, run, list(scenario.future_regressors))
    affected += affected_positions(connection, run, scenario.changes)
    positions = chosen_positions(connection, run, ids, affected)
    return Selection(run, positions, options, scenario, frozenset(affected))


def result_bodies(
    database: Database,
    selection: Selection,
    positions: Sequence[int],
    budget: Budget,
    threads: int = 1,
) -> list[bytes]:
    """The JSON of some of a selection's results.

    A run's rows never change, so no transaction stays open between pages or while computing.
    """
    run, options = selection.run, selection.options
    check_forecast_options(options, budget.limits, len(positions))
    with database.read() as connection:
        if selection.is_as_issued:
            bodies = bodies_at(connection, run.id, positions)
            _check_whole(run, bodies, positions)
            return list(bodies.values())
        items = load_issued(connection, run, positions)
    points = sum(len(series.values) for _, series in items)
    check_forecast_options(options, budget.limits, len(items), points)

    def body(item: tuple[IssuedForecast, Series]) -> bytes:
        stored, series = item
        if stored.entry.position in selection.affected:
            series = assuming(selection.scenario, series, stored.result())
        elif options == run.request.forecast_options:
            return stored.body
        return _recomputed(selection, stored, series, budget.for_one_series())

    return map_on_threads(body, items, threads)


def _recomputed(
    selection: Selection, stored: IssuedForecast, series: Series, budget: Budget
) -> bytes:
    if (fitted := stored.fitted()) is None:
        return stored.body

    def candidates() -> list[Candidate]:
        # They would outweigh the model in storage, and the same search finds them again.
        return fit(selection.run.request.model, series.head(fitted.selected_at), budget)[1]()

    result = guarded(
        series.id, lambda: report(fitted, series, selection.options, budget, candidates)
    )
    return to_json(updated(stored.result(), result))
