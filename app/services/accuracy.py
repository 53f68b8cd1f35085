"""Scoring the forecasts that a model has issued against its dataset as it is now."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.errors import NotFound
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.evaluation.accuracy import Tally, score_of, worst_first
from app.forecasting.groups.hierarchy import check_group
from app.forecasting.results import Result
from app.forecasting.series.ends import DataEnds
from app.forecasting.series.series import Series, quoted
from app.schemas.accuracy import Accuracy
from app.services.datasets import known_ids
from app.services.groups import current_sums
from app.store.bulk import batches
from app.store.database import Database
from app.store.datasets import DatasetRecord, get_dataset
from app.store.groups import group_ids, groups_at
from app.store.models import get_model
from app.store.results import bodies_at, decode_result
from app.store.runs import RunRecord, newest_runs
from app.store.series import SeriesRow, data_ends, next_position, series_between, series_named
from app.store.snapshots import SnapshotEntry, entries_at, positions_followed

BATCH = 500
NewTally = Callable[[Sequence[Series]], Tally]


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
    group: str | None,
    last_runs: int | None,
    page: slice,
    budget: Budget,
) -> Accuracy:
    with database.read() as connection:
        model = get_model(connection, name)
        dataset = get_dataset(connection, model.dataset)
        succeeded = newest_runs(
            connection, model.id, "forecast", status="succeeded", limit=last_runs
        )
        # A run on another dataset forecast something else, even if its ids are the same.
        scored = [run for run in succeeded if run.definition["dataset"] == dataset.name]
        if group is None:
            ids = known_ids(connection, dataset, ids or ())
            tallies = partial(_series_tallies, database, dataset, scored, ids, budget)
        else:
            check_group(groupings := model.request.groups, group)
            scored = [run for run in scored if run.request.groups.get(group) == groupings[group]]
            tallies = partial(_group_tallies, database, dataset, scored, group, ids, budget)
    key = (database, dataset.edition_id, dataset.updated_at, group, *(run.id for run in scored))
    if ids or (sums := _remembered.get(key)) is None:
        sums = _sum_errors(scored, tallies)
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
    scored: Sequence[RunRecord], tallies: Callable[[NewTally], Iterator[Tally]]
) -> Sums:
    levels = sorted({level for run in scored for level in run.definition["levels"]})
    horizon = max((run.definition["horizon"] for run in scored), default=0)
    new_tally = partial(Tally, levels=levels, horizon=horizon)
    names, by_series, by_step = [], [new_tally([]).by_series], new_tally([]).by_step
    for tally in tallies(new_tally):
        names += [series.id for series in tally.series]
        by_series.append(tally.by_series)
        by_step += tally.by_step
    table = np.concatenate(by_series)
    order = worst_first(table)
    return Sums(levels, by_step, [names[index] for index in order], table[order])


def _series_tallies(
    database: Database,
    dataset: DatasetRecord,
    scored: Sequence[RunRecord],
    ids: Sequence[str],
    budget: Budget,
    new_tally: NewTally,
) -> Iterator[Tally]:
    """`scored` holds the runs, the latest first. Without `ids`, every series is scored."""
    with database.read() as connection:
        end = next_position(connection, dataset.edition_id)
        ends = data_ends(connection, dataset) if dataset.implies_zeros else DataEnds()
    for first in range(0, len(ids) or end, BATCH):
        with database.read() as connection:
            if ids:
                named = series_named(connection, dataset.edition_id, ids[first : first + BATCH])
                rows = list(named.values())
            else:
                rows = series_between(connection, dataset.edition_id, first, first + BATCH)
            rows = [row._replace(series=ends.with_zeros(row.series)) for row in rows]
            tally = new_tally([row.series for row in rows])
            for run in scored:
                budget.check()
                tally.add_run(_results(connection, run, dataset.edition_id, rows), budget)
        yield tally


def _group_tallies(
    database: Database,
    dataset: DatasetRecord,
    scored: Sequence[RunRecord],
    group: str,
    ids: Sequence[str] | None,
    budget: Budget,
    new_tally: NewTally,
) -> Iterator[Tally]:
    if not scored:
        return
    sums = current_sums(database, dataset, scored[0], group, budget)
    if unknown := sorted(set(ids or ()) - {series.id for series in sums}):
        raise NotFound(f"There is no group {group!r} with the id {quoted(unknown[:10])}.")
    tally = new_tally([series for series in sums if not ids or series.id in ids])
    indices = {tuple(series.attributes.values()): i for i, series in enumerate(tally.series)}
    for run in scored:
        with database.read() as connection:
            for positions in batches(group_ids(connection, run.id, group)):
                budget.check()
                found = (
                    (
                        indices.get(tuple(then.attributes.values())),
                        len(then.values),
                        stored.result(),
                    )
                    for stored, then in groups_at(connection, run, positions)
                )
                tally.add_run(
                    (
                        (i, n, result)
                        for i, n, result in found
                        if i is not None and "forecast" in result
                    ),
                    budget,
                )
    yield tally


def _results(
    connection: Connection, run: RunRecord, edition_id: int, rows: Sequence[SeriesRow]
) -> Iterator[tuple[int, int, Result]]:
    """For each forecast that may have actuals: its index in `rows`, its origin and its result."""
    places = [(row.position, row.series.id) for row in rows]
    positions = positions_followed(connection, run, edition_id, places)
    indices = {position: index for index, position in enumerate(positions) if position is not None}
    lengths = {
        entry.position: entry.length
        for entry in entries_at(connection, run.id, list(indices))
        if run.edition_id != edition_id or _may_have_grown(entry, rows[indices[entry.position]])
    }
    for position, body in bodies_at(connection, run.id, list(lengths)).items():
        if "forecast" in (result := decode_result(body)):
            length = run.pinned_span.length if run.span else lengths[position]
            yield indices[position], length, result


def _may_have_grown(then: SnapshotEntry, now: SeriesRow) -> bool:
    """A new revision may have lost its first points, and so end later without being longer."""
    return then.revision != now.revision or then.length < len(now.series.values)
