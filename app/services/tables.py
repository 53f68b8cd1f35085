"""A stored run's forecasts as Arrow tables. This loads Arrow, so import it on first use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from app.exports.forecast_table import ForecastTable
from app.forecasting.budget import Budget
from app.forecasting.results import Result
from app.services.forecasts import Selection, group_positions, load_issued, result_bodies
from app.store.database import Database
from app.store.results import decode_result
from app.store.runs import RunRecord
from app.store.snapshots import attributes_in


def table_layout(
    database: Database, selection: Selection, reserved: Sequence[str] = ()
) -> ForecastTable:
    """Its columns are those of the whole run, whichever series are chosen."""
    run = selection.run
    if selection.group is not None:
        return ForecastTable(selection.options, run.request.groups[selection.group], run.number)
    with database.read() as connection:
        series = attributes_in(connection, run.id)
        names = dict.fromkeys(name for *_, attributes in series for name in attributes)
    return ForecastTable(selection.options, names, run.number, reserved)


def table_batches(
    database: Database,
    selection: Selection,
    layout: ForecastTable,
    budget: Budget,
    threads: int = 1,
) -> Iterator[Any]:
    for first in range(0, len(selection.positions) or 1, layout.batch_size):
        positions = selection.positions[first : first + layout.batch_size]
        bodies = result_bodies(database, selection, positions, budget, threads)
        budget.check()
        results = list(map(decode_result, bodies))
        _add_origins(database, selection.run, dict(zip(positions, results, strict=True)))
        yield layout.rows(results)


def issued_table(
    database: Database, run: RunRecord, budget: Budget, reserved: Sequence[str] = ()
) -> Iterator[tuple[str, Any]]:
    """All that a run issued, in batches with the same columns. There is at least one.

    Each comes with the name of its groups, which is empty for series.
    """
    selection = Selection(run, range(run.total), run.request.forecast_options)
    layout = table_layout(database, selection, reserved)
    for batch in table_batches(database, selection, layout, budget):
        yield "", batch
    for name in run.request.groups:
        with database.read() as connection:
            positions = group_positions(connection, run, name, None)
        groups = replace(selection, positions=positions, group=name)
        for batch in table_batches(database, groups, layout, budget):
            yield name, batch


def _add_origins(database: Database, run: RunRecord, results: dict[int, Result]) -> None:
    """Release 0.1.0 stored its results without one."""
    if old := [at for at, r in results.items() if "forecast" in r and "origin" not in r]:
        with database.read() as connection:
            for position, (_, series) in zip(old, load_issued(connection, run, old), strict=True):
                results[position]["origin"] = series.timestamp(len(series.values) - 1)
