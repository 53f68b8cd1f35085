"""Judging a run's results by the rule of an alert."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum

import numpy as np

from app.errors import ForecastdError
from app.forecasting.budget import Budget
from app.forecasting.evaluation.surprises import worst_surprise
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.results import Result
from app.forecasting.series.rebasing import rebased
from app.forecasting.series.series import Series, padded
from app.schemas.alerts import DEFAULT_PROBABILITY, AlertRule, Evidence
from app.schemas.stored_forecasts import NO_SCENARIO
from app.services.earlier import Earlier, earlier_results
from app.services.forecasts import Selection, result_bodies
from app.services.readjusting import Readjustment
from app.store.database import Database
from app.store.groups import group_attributes
from app.store.results import decode_result
from app.store.runs import RunRecord
from app.store.snapshots import affordable_positions, attributes_in, entries_at, series_seen

_BATCH_SERIES, _BATCH_BYTES, _BYTES_PER_STEP = 500, 16_000_000, 200


class Silence(Enum):
    """Why there is no evidence against a series."""

    QUIET = "quiet"
    UNKNOWN = "unknown"  # It could not be judged, and stays as it was.


Verdict = Evidence | Silence


def judge(
    database: Database,
    run: RunRecord,
    rule: AlertRule,
    firing: Mapping[str, Evidence],
    budget: Budget,
) -> Iterator[tuple[str, Verdict]]:
    """A verdict for each series that the rule watches. `firing` holds those that fire so far."""
    with database.read() as connection:
        if rule.group is None:
            series = (row for row in attributes_in(connection, run.id) if row[0] < run.total)
            watched = rule.watched(series)
        else:
            watched = rule.watched(group_attributes(connection, run.id, rule.group))
    for positions in _batches(database, run, rule, list(watched)):
        budget.check()
        verdicts = (
            _judge_new_points(database, run, rule.anomaly, positions, firing, budget)
            if rule.anomaly
            else _judge_forecasts(database, run, rule, positions, budget)
        )
        yield from zip(map(watched.__getitem__, positions), verdicts, strict=True)


def _batches(
    database: Database, run: RunRecord, rule: AlertRule, positions: list[int]
) -> Iterator[list[int]]:
    """Few enough to be in memory together."""
    steps = max(rule.within or 0, run.request.horizon, run.pinned_span.length if rule.group else 0)
    size, done = min(max(_BATCH_BYTES // (_BYTES_PER_STEP * steps), 1), _BATCH_SERIES), 0
    while batch := positions[done : done + size]:
        if rule.group is None:
            with database.read() as connection:
                nearby = range(batch[0], min(batch[-1] + 1, batch[0] + 10 * size))
                affordable = affordable_positions(connection, run, nearby, _BATCH_BYTES)
            batch = [position for position in batch if position in affordable]
        done += len(batch)
        yield batch


def _judge_forecasts(
    database: Database, run: RunRecord, rule: AlertRule, positions: Sequence[int], budget: Budget
) -> list[Verdict]:
    """By the same `crossing` that a read of the forecast gives."""
    steps = rule.within or run.request.horizon
    options = ForecastOptions(steps, levels=(), above=rule.above, below=rule.below)
    readjustment = Readjustment(database, run, steps, NO_SCENARIO, budget) if run.span else None
    selection = Selection(run, positions, options, rule.group, readjustment=readjustment)
    results = map(decode_result, result_bodies(database, selection, positions, budget))
    return [_crossing(result, rule.probability or DEFAULT_PROBABILITY) for result in results]


def _crossing(result: Result, least: float) -> Verdict:
    if (crossing := result.get("crossing")) is None or crossing["probability"][-1] is None:
        return Silence.UNKNOWN
    chances, times = crossing["probability"], result["forecast"]["timestamps"]
    if chances[-1] < least:
        return Silence.QUIET
    step = next(step for step, chance in enumerate(chances) if chance >= least)
    end = times[-1] if times else f"step {len(chances)}"
    return Evidence(
        reason=f"The chance of going {crossing['direction']} {crossing['threshold']:.15g} by {end} "
        f"is {chances[-1]:.0%}.",
        timestamp=times[step] if times else None,
        probability=chances[-1],
    )


def _judge_new_points(
    database: Database,
    run: RunRecord,
    level: float,
    positions: Sequence[int],
    firing: Mapping[str, Evidence],
    budget: Budget,
) -> list[Verdict]:
    with database.read() as connection:
        entries = entries_at(connection, run.id, positions)
        series = series_seen(connection, run, entries)
        earlier = earlier_results(connection, run, entries, series)
    return [
        _surprise(now, before, level, firing.get(now.id), budget.for_one_series())
        for now, before in zip(series, earlier, strict=True)
    ]


def _surprise(
    now: Series, earlier: Earlier | None, level: float, so_far: Evidence | None, budget: Budget
) -> Verdict:
    if earlier is None or (series := rebased(now, earlier.series)) is None:
        return Silence.UNKNOWN
    known = _known_length(earlier, series)
    if np.isnan(series.values[known:]).all():
        # With no new point, only a correction of the surprising one resolves it.
        return so_far if so_far and _still_holds(now, so_far) else Silence.QUIET
    if (fitted := earlier.issued.fitted(earlier.series)) is None:
        return Silence.UNKNOWN
    try:
        judged = series.head(known + budget.limits.max_horizon)
        surprise = worst_surprise(fitted, judged, known, level, budget)
    except ForecastdError:
        return Silence.UNKNOWN
    if surprise is None:
        return Silence.QUIET
    position = surprise["position"] + len(now.values) - len(series.values)
    value, lower, upper = surprise["value"], surprise["lower"], surprise["upper"]
    return Evidence(
        reason=f"The value {value:g} at {surprise['timestamp'] or f'position {position}'} lies "
        f"outside the expected range of {lower:g} to {upper:g}.",
        timestamp=surprise["timestamp"],
        position=position,
        value=value,
        lower=lower,
        upper=upper,
    )


def _known_length(earlier: Earlier, series: Series) -> int:
    """The points that the earlier run knew. Those that it only assumed are new if they differ."""
    stored, assumed = earlier.issued.entry.length, earlier.series.values
    actual = padded(series.values, len(assumed))[stored:]
    differing = np.flatnonzero((actual != assumed[stored:]) & ~np.isnan(actual))
    return stored + int(differing[0]) if len(differing) else len(assumed)


def _still_holds(series: Series, evidence: Evidence) -> bool:
    at = evidence.position
    return at is not None and series.values[at : at + 1].tolist() == [evidence.value]
