"""Reading a stored model's forecasts: as they were issued, or computed anew without a refit."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Row

from app.errors import Conflict, NotFound
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.fitting import FittedModel, fit
from app.forecasting.pipeline import Outlook, report
from app.forecasting.results import Result
from app.forecasting.series import Series, padded, quoted
from app.schemas.encoding import to_json
from app.schemas.forecasts import StoredForecastOptions
from app.schemas.models import ModelRequest
from app.services.calls import check_outlook, guarded
from app.store.models import get_model
from app.store.results import results_at
from app.store.runs import get_run, latest_run
from app.store.series import positions_of, series_as_of


class Issued(NamedTuple):
    """One series of a finished run, with the data as that run saw it."""

    body: bytes
    fitted: FittedModel | None
    series: Series


def finished_run(connection: Connection, name: str, number: int | None) -> Row[Any]:
    """The run of that number, or else the latest that succeeded. Readers see only whole runs."""
    model = get_model(connection, name)
    if number is None:
        run = latest_run(connection, model.id, "forecast", "succeeded")
        run = run or latest_run(connection, model.id, "forecast")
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
        raise NotFound(f"Run {run.number} has no series with the id {quoted(unknown[:10])}.")
    return sorted(set(found.values()))


def load_issued(connection: Connection, run: Row[Any], positions: Sequence[int]) -> list[Issued]:
    rows = results_at(connection, run.id, positions)
    series = series_as_of(connection, run.edition_id, [(r.position, r.revision) for r in rows])
    return [
        Issued(
            row.body,
            FittedModel.from_record(row.model) if row.model else None,
            _with_issued_future(series[row.position].head(row.length), row.body),
        )
        for row in rows
    ]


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


def read_results(
    connection: Connection,
    run: Row[Any],
    positions: Sequence[int],
    options: StoredForecastOptions,
    budget: Budget,
    futures: Mapping[str, Mapping[str, Floats]] | None = None,
) -> list[bytes]:
    """The results as JSON. `futures` gives, by series id, other future regressors to assume."""
    issued = Outlook(run.definition["horizon"], tuple(run.definition["levels"]), frozenset())
    levels = issued.levels if options.levels is None else tuple(options.levels)
    outlook = Outlook(options.horizon or issued.horizon, levels, frozenset(options.include))
    check_outlook(outlook, budget.limits, len(positions))
    if outlook == issued and not futures:
        return [row.body for row in results_at(connection, run.id, positions)]
    items = load_issued(connection, run, positions)
    check_outlook(outlook, budget.limits, len(items), sum(len(i.series.values) for i in items))
    spec = ModelRequest.model_validate(run.definition).model

    def recompute(fitted: FittedModel, item: Issued) -> Result:
        share, future = budget.for_one_series(), (futures or {}).get(item.series.id, {})
        # Candidates would outweigh the model in storage, and the same search finds them again.
        selected_on = item.series.head(fitted.selected_at)
        series = item.series.with_future(future)
        result = report(fitted, series, outlook, share, lambda: fit(spec, selected_on, share)[1]())
        if refresh := orjson.loads(item.body).get("refresh"):
            result["refresh"] = refresh
        return result

    def body_of(item: Issued) -> bytes:
        if (fitted := item.fitted) is None:
            return item.body
        return to_json(guarded(item.series.id, lambda: recompute(fitted, item)))

    return [body_of(item) for item in items]
