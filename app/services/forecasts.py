"""Reading a stored model's forecasts: as they were issued, or computed anew without a refit."""

from collections import defaultdict
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial

from sqlalchemy import Connection

from app.errors import Conflict, InvalidInput, NotFound
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.groups.hierarchy import check_group
from app.forecasting.groups.reconciliation import Forecasted, group_spec
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.fitting import fit
from app.forecasting.pipeline.report import ForecastOptions, report, updated
from app.forecasting.results import Candidate
from app.forecasting.series.series import Series, quoted
from app.schemas.encoding import to_json
from app.schemas.filters import NO_FILTER, ResultFilter
from app.schemas.stored_forecasts import Scenario, StoredForecastOptions
from app.services.calls import check_forecast_options
from app.services.readjusting import Readjustment
from app.services.what_if import affected_positions, assuming
from app.store.bulk import batches
from app.store.database import Database
from app.store.filters import filtered_positions
from app.store.groups import group_bodies_at, group_ids, groups_at
from app.store.models import get_model
from app.store.results import StoredResult, bodies_at, decode_result, issued_at
from app.store.runs import RunRecord, get_run, latest_run, run_in_service
from app.store.snapshots import positions_by_id, series_seen


@dataclass(frozen=True)
class Selection:
    """Which results of a finished run a caller wants, and what to report of them."""

    run: RunRecord
    positions: Sequence[int]
    options: ForecastOptions
    group: str | None = None  # The name of the groups that the positions are of.
    scenario: Scenario = field(default_factory=Scenario)
    affected: frozenset[int] = frozenset()  # The positions of the series that the scenario is for.
    readjustment: Readjustment | None = None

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
    if unknown := [name for name in ids if found.get(name, run.total) >= run.total]:
        noun = "Run" if run.kind == "forecast" else "Backtest"
        cause = " It had ended by then." if unknown[0] in found else ""
        raise NotFound(
            f"{noun} {run.number} has no series with the id {quoted(unknown[:10])}.{cause}"
        )
    return [found[series_id] for series_id in dict.fromkeys(ids)]


def group_positions(
    connection: Connection, run: RunRecord, group: str, ids: Sequence[str] | None
) -> list[int]:
    """Those of the groups with this name: of all, or of those with these ids."""
    check_group(run.request.groups, group)
    known, by_id = group_ids(connection, run.id, group), defaultdict(list)
    for position, name in known.items():
        by_id[name].append(position)  # Attributes that hold a slash can make two ids alike.
    if unknown := [name for name in ids or () if name not in by_id]:
        raise NotFound(f"There is no group {group!r} with the id {quoted(unknown[:10])}.")
    return [at for name in dict.fromkeys(ids) for at in by_id[name]] if ids else list(known)


def chosen_positions(
    connection: Connection,
    run: RunRecord,
    ids: Sequence[str] | None,
    first: Sequence[int] = (),
    group: str | None = None,
) -> Sequence[int]:
    """Those of the series `ids`, or else of all, with the positions `first` ahead of the others."""
    if group is not None:
        return group_positions(connection, run, group, ids)
    if ids:
        return positions_in(connection, run, ids)
    return list(dict.fromkeys([*first, *range(run.total)])) if first else range(run.total)


def load_issued(
    connection: Connection, run: RunRecord, positions: Sequence[int], group: str | None = None
) -> Sequence[tuple[StoredResult, Series]]:
    """Each result, and its series as the run saw it."""
    if group is not None:
        _check_whole(run, groups := groups_at(connection, run, positions), positions)
        return groups
    issued = issued_at(connection, run.id, positions)
    _check_whole(run, issued, positions)
    series = series_seen(connection, run, [item.entry for item in issued])
    return list(zip(issued, series, strict=True))


def load_bodies(
    connection: Connection, run: RunRecord, positions: Sequence[int], group: str | None
) -> list[bytes]:
    bodies = (bodies_at if group is None else group_bodies_at)(connection, run.id, positions)
    _check_whole(run, bodies, positions)
    return list(bodies.values())


def _check_whole(run: RunRecord, found: Sized, positions: Sized) -> None:
    if len(found) < len(positions):
        raise NotFound(f"Run {run.number} was deleted while it was being read. Ask again.")


def select_results(
    database: Database,
    name: str,
    asked: StoredForecastOptions,
    ids: Sequence[str] | None,
    scenario: Scenario,
    budget: Budget,
    wanted: ResultFilter = NO_FILTER,
    limit: int | None = None,
) -> Selection:
    """With a filter, the search may stop at the first `limit` results."""
    with database.read() as connection:
        run = finished_run(connection, name, asked.run)
        levels = run.request.levels if asked.levels is None else asked.levels
        options = asked.to_options(asked.horizon or run.request.horizon, levels)
        check_forecast_options(options, budget.limits)
        affected = positions_in(connection, run, list(scenario.future_regressors))
        affected += affected_positions(connection, run, scenario.changes)
        positions = chosen_positions(connection, run, ids, affected, asked.group)
        if not wanted.is_unfiltered and asked.group is not None:
            positions = _filtered_groups(connection, run, positions, wanted)
        elif not wanted.is_unfiltered:
            is_reordered = bool(ids or affected) and not wanted.sort
            among = positions if ids else None
            found = filtered_positions(
                connection, run.id, wanted, among, None if is_reordered else limit
            )
            positions = list(filter(set(found).__contains__, positions)) if is_reordered else found
    selection = Selection(run, positions, options, asked.group, scenario, frozenset(affected))
    if selection.is_as_issued or not run.request.groups:
        return selection
    readjustment = Readjustment(database, run, options.horizon, scenario, budget)
    if asked.group is not None:
        readjustment.pass_on_changes(asked.group, selection.affected)
    return replace(selection, readjustment=readjustment)


def _filtered_groups(
    connection: Connection, run: RunRecord, positions: Sequence[int], wanted: ResultFilter
) -> list[int]:
    """Groups are few enough to be read."""
    if wanted.sort:
        message = "A group's forecast has no `refresh.change` to sort by. Sort its series instead."
        raise InvalidInput(message, location="sort")
    return [
        position
        for batch in batches(positions)
        for position, body in group_bodies_at(connection, run.id, batch).items()
        if wanted.accepts(decode_result(body))
    ]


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
            return load_bodies(connection, run, positions, selection.group)
        items = load_issued(connection, run, positions, selection.group)
    points = sum(len(series.values) for _, series in items)
    check_forecast_options(options, budget.limits, len(items), points)

    def body(index: int) -> bytes:
        position, (stored, series) = positions[index], items[index]
        is_untouched = selection.group is None and position not in selection.affected
        if is_untouched and options == run.request.forecast_options:
            return stored.body
        item = _reportable(selection, position, stored, series)
        return _reported(selection, item, budget.for_one_series())

    return map_on_threads(body, range(len(items)), threads)


def _reportable(
    selection: Selection, position: int, stored: StoredResult, series: Series
) -> Forecasted:
    """The series under the selection's scenario, with its adjustment if it was reconciled."""
    readjustment, is_affected = selection.readjustment, position in selection.affected
    if readjustment and selection.group is not None:
        return readjustment.of_group(selection.group, position, stored, series)
    if readjustment:
        return readjustment.of_series(position, stored, series, is_affected=is_affected)
    issued = stored.result()
    series = assuming(selection.scenario, series, issued) if is_affected else series
    return Forecasted(series, stored.fitted(series), issued, None)


def _reported(selection: Selection, item: Forecasted, budget: Budget) -> bytes:
    series, fitted, issued, adjustment = item
    if fitted is None:
        return to_json(issued)

    def candidates() -> list[Candidate]:
        # They would outweigh the model in storage, and the same search finds them again.
        model = selection.run.request.model
        spec = model if selection.group is None else group_spec(model)
        return fit(spec, series.head(fitted.selected_at), budget)[1]()

    work = partial(report, fitted, series, selection.options, budget, candidates)
    return to_json(updated(issued, guarded(series.id, partial(work, adjustment=adjustment))))
