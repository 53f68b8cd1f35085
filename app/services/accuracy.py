"""Scoring the forecasts that a model has issued against its dataset as it is now."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, select

from app.errors import NotFound
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.evaluation.accuracy import Tally, score_of, worst_first
from app.forecasting.series.series import quoted
from app.schemas.accuracy import Accuracy
from app.store.database import Database
from app.store.datasets import get_dataset
from app.store.models import get_model
from app.store.results import issued_for
from app.store.series import SeriesRow, positions_of, series_between, series_named
from app.store.tables import runs

BATCH = 500


class Sums(NamedTuple):
    """The rows of all the batches' tallies."""

    levels: list[float]
    by_step: Floats
    ids: list[str]  # Worst first.
    by_series: Floats


# Scoring reads every result, so the outcome is kept for the next page and the next visit.
_remembered: dict[tuple[object, ...], Sums] = {}
REMEMBERED = 4


def accuracy(
    database: Database,
    name: str,
    ids: Sequence[str] | None,
    last_runs: int | None,
    page: slice,
    budget: Budget,
) -> Accuracy:
    with database.read() as connection:
        model = get_model(connection, name)
        dataset = get_dataset(connection, model.dataset)
        query = select(runs.c.id, runs.c.edition_id, runs.c.definition).where(
            runs.c.model_id == model.id, runs.c.kind == "forecast", runs.c.status == "succeeded"
        )
        succeeded = connection.execute(query.order_by(runs.c.number.desc()).limit(last_runs))
        # A run on another dataset forecast something else, even if its ids are the same.
        scored = [run for run in succeeded if run.definition["dataset"] == dataset.name]
        ids = list(dict.fromkeys(ids or ()))
        found = positions_of(connection, dataset.edition_id, ids)
        if unknown := [series_id for series_id in ids if series_id not in found]:
            raise NotFound(f"The dataset {dataset.name!r} has no series {quoted(unknown[:10])}.")
    key = (database, dataset.edition_id, dataset.updated_at, *(run.id for run in scored))
    if ids or (sums := _remembered.get(key)) is None:
        sums = _sum_errors(database, dataset, scored, ids, budget)
    if not ids:
        _remembered[key] = sums
        for old in list(_remembered)[:-REMEMBERED]:
            _remembered.pop(old, None)
    by_step = (score_of(row, sums.levels) for row in sums.by_step)
    worst = zip(sums.ids[page], sums.by_series[page], strict=True)
    return {
        "runs": len(scored),
        "overall": score_of(sums.by_step.sum(axis=0), sums.levels),
        "by_step": [{"step": i, **score} for i, score in enumerate(by_step, 1) if score["count"]],
        "worst_series": [{"id": id_, **score_of(row, sums.levels)} for id_, row in worst],
        "next": str(page.stop) if page.stop < len(sums.ids) else None,
    }


def _sum_errors(
    database: Database, dataset: Row[Any], scored: Sequence[Any], ids: list[str], budget: Budget
) -> Sums:
    """`scored` holds the runs, the latest first. Without `ids`, every series is scored."""
    levels = sorted({level for run in scored for level in run.definition["levels"]})
    horizon = max((run.definition["horizon"] for run in scored), default=0)
    names, by_series, by_step = [], [], Tally([], levels, horizon).by_step
    for first in range(0, len(ids) or dataset.series_count, BATCH):
        with database.read() as connection:
            if ids:
                named = series_named(connection, dataset.edition_id, ids[first : first + BATCH])
                rows = list(named.values())
            else:
                rows = series_between(connection, dataset.edition_id, first, first + BATCH)
            tally = Tally([row.series for row in rows], levels, horizon)
            for run in scored:
                budget.check()
                tally.add_run(_results(connection, run, dataset.edition_id, rows), budget)
        names += [row.series.id for row in rows]
        by_series.append(tally.by_series)
        by_step += tally.by_step
    table = np.concatenate(by_series)
    order = worst_first(table)
    return Sums(levels, by_step, [names[index] for index in order], table[order])


def _results(
    connection: Connection, run: Row[Any], edition_id: int, rows: Sequence[SeriesRow]
) -> Iterator[tuple[int, int, bytes]]:
    """The index in `rows`, the length and the body of each result that may have actuals."""
    if is_current := run.edition_id == edition_id:
        indices = {row.position: index for index, row in enumerate(rows)}
    else:
        then = positions_of(connection, run.edition_id, [row.series.id for row in rows])
        indices = {then[r.series.id]: i for i, r in enumerate(rows) if r.series.id in then}
    for position, length, body in issued_for(connection, run.id, list(indices)):
        index = indices[position]
        if not is_current or length < len(rows[index].series.values):
            yield index, length, body
