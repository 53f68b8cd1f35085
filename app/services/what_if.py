"""Giving a run's series the future regressors that a what-if assumes."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.results import Result
from app.forecasting.series.series import Series, padded, quoted
from app.schemas.stored_forecasts import Change, Scenario
from app.store.runs import RunRecord
from app.store.snapshots import attributes_in, regressor_names


def affected_positions(
    connection: Connection, run: RunRecord, changes: Sequence[Change]
) -> list[int]:
    """The series that the changes are for. A change that could have no effect is refused."""
    if not changes:
        return []
    known, series = regressor_names(connection, run), list(attributes_in(connection, run.id))
    affected: set[int] = set()
    for index, change in enumerate(changes):
        if change.regressor not in known:
            raise InvalidInput(
                f"No series has the regressor {change.regressor!r}. Theirs are: "
                f"{quoted(sorted(known)[:50]) or 'none'}.",
                code="unknown_regressors",
                location=f"changes.{index}.regressor",
            )
        found = [at for at, name, attributes in series if change.is_for(name, attributes)]
        if not found:
            raise InvalidInput(
                f"No series of run {run.number} matches the change's `where` and `ids`.",
                code="no_matching_series",
                location=f"changes.{index}",
            )
        affected.update(found)
    return sorted(affected)


def assuming(scenario: Scenario, series: Series, issued: Result) -> Series:
    try:
        series = series.with_future(scenario.future_regressors.get(series.id, {}))
    except InvalidInput as error:
        location = f"future_regressors.{series.id}"
        raise InvalidInput(error.message, code=error.code, location=location) from error
    for change in scenario.changes:
        name = change.regressor
        if name in series.regressors and change.is_for(series.id, series.attributes):
            future = _future_of(series, name, issued)
            series = series.with_future({name: future * (1 + change.relative)})
    return series


def _future_of(series: Series, name: str, issued: Result) -> Floats:
    """A regressor's future, with the values that the run filled in where it had none."""
    given = series.regressors[name][len(series.values) :]
    used = as_floats(issued.get("future_regressors", {}).get(name, ()))
    given, used = (padded(column, max(len(given), len(used))) for column in (given, used))
    return np.where(np.isnan(given), used, given)
