"""Scoring the forecasts that a model has issued against its dataset as it is now."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Row, select

from app.errors import NotFound
from app.forecasting.accuracy import COUNT, LEVELS, MODEL, NAIVE, SCALED_COUNT, compare, score
from app.forecasting.arrays import Floats, Integers
from app.forecasting.budget import Budget
from app.forecasting.scores import level_key
from app.forecasting.series import quoted
from app.schemas.accuracy import Accuracy, Errors, Score
from app.store.database import Database
from app.store.datasets import get_dataset
from app.store.models import get_model
from app.store.results import issued_for
from app.store.series import SeriesRow, positions_of, series_between, series_named
from app.store.tables import runs

BATCH = 500


class Scores(NamedTuple):
    """Sums as `forecasting.accuracy` lays them out: a column for each step, and each series."""

    levels: list[float]
    by_step: Floats
    ids: list[str]  # Worst first.
    by_series: Floats


# Scoring reads every result, so the outcome is kept for the next page and the next visit.
_remembered: dict[tuple[object, ...], Scores] = {}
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
        if ids:
            found = positions_of(connection, dataset.edition_id, ids)
            if unknown := [series_id for series_id in ids if series_id not in found]:
                raise NotFound(
                    f"The dataset {dataset.name!r} has no series {quoted(unknown[:10])}."
                )
    key = (database, dataset.edition_id, dataset.updated_at, *(run.id for run in scored))
    if ids or (scores := _remembered.get(key)) is None:
        scores = _score_runs(database, dataset, scored, list(dict.fromkeys(ids or ())), budget)
    if not ids:
        _remembered[key] = scores
        for old in list(_remembered)[:-REMEMBERED]:
            _remembered.pop(old, None)
    worst = zip(scores.ids[page], scores.by_series.T[page], strict=True)
    return {
        "runs": len(scored),
        "overall": _describe(scores.by_step.sum(axis=1), scores.levels),
        "by_step": [
            {"step": step, **_describe(sums, scores.levels)}
            for step, sums in enumerate(scores.by_step.T, 1)
            if sums[COUNT]
        ],
        "worst_series": [{"id": id_, **_describe(sums, scores.levels)} for id_, sums in worst],
        "next": str(page.stop) if page.stop < len(scores.ids) else None,
    }


def _score_runs(
    database: Database, dataset: Row[Any], scored: Sequence[Any], ids: list[str], budget: Budget
) -> Scores:
    levels = sorted({level for run in scored for level in run.definition["levels"]})
    height = LEVELS + 2 * len(levels)
    by_step = np.zeros((height, max((run.definition["horizon"] for run in scored), default=0)))
    names, by_series = [], [np.zeros((height, 0))]
    for first in range(0, len(ids) or dataset.series_count, BATCH):
        with database.read() as connection:
            if ids:
                named = series_named(connection, dataset.edition_id, ids[first : first + BATCH])
                rows = list(named.values())
            else:
                rows = series_between(connection, dataset.edition_id, first, first + BATCH)
            totals = np.zeros((height, len(rows)))
            for run in scored:
                budget.check()
                places = [LEVELS + 2 * levels.index(level) for level in run.definition["levels"]]
                targets = [*range(LEVELS), *(place + i for place in places for i in (0, 1))]
                for sums, indices, steps in _score_run(
                    connection, run, dataset.edition_id, rows, budget
                ):
                    for target, row in zip(targets, sums, strict=True):
                        totals[target] += np.bincount(indices, row, len(rows))
                        by_step[target] += np.bincount(steps, row, by_step.shape[1])
        kept = np.flatnonzero(totals[COUNT])
        names += [rows[index].series.id for index in kept]
        by_series.append(totals[:, kept])
    table = np.hstack(by_series)
    mase = table[MODEL + 3] / np.maximum(table[SCALED_COUNT], 1)
    order = np.lexsort((-table[MODEL] / table[COUNT], -mase))
    return Scores(levels, by_step, [names[index] for index in order], table[:, order])


def _score_run(
    connection: Connection,
    run: Row[Any],
    edition_id: int,
    rows: Sequence[SeriesRow],
    budget: Budget,
) -> Iterator[tuple[Floats, Integers, Integers]]:
    """The sums of each point, with its index in `rows` and its step. Nothing if there is none."""
    if run.edition_id == edition_id:
        indices = {row.position: index for index, row in enumerate(rows)}
    else:
        then = positions_of(connection, run.edition_id, [row.series.id for row in rows])
        indices = {then[r.series.id]: i for i, r in enumerate(rows) if r.series.id in then}
    comparisons, owners = [], []
    for position, length, body in issued_for(connection, run.id, list(indices)):
        series = rows[indices[position]].series
        if run.edition_id == edition_id and length == len(series.values):
            continue
        if comparison := compare(orjson.loads(body), length, series, budget):
            comparisons.append(comparison)
            owners.append(indices[position])
    if comparisons:
        sums, owner, steps = score(comparisons)
        yield sums, np.array(owners)[owner], steps


def _describe(column: Floats, levels: Sequence[float]) -> Score:
    sums = column.tolist()

    def mean(row: int, count: int = COUNT) -> float:
        return float(sums[row] / sums[count]) if sums[count] else np.nan

    def errors(first: int) -> Errors:
        return {
            "mae": mean(first),
            "rmse": mean(first + 1) ** 0.5,
            "mase": mean(first + 3, SCALED_COUNT),
            "bias": mean(first + 2),
        }

    coverage = {
        level_key(level): mean(LEVELS + 2 * i + 1, LEVELS + 2 * i) for i, level in enumerate(levels)
    }
    return {
        "count": int(sums[COUNT]),
        **errors(MODEL),
        "coverage": coverage,
        "seasonal_naive": errors(NAIVE),
    }
