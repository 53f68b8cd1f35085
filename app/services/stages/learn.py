"""The stage that learns across series, from a bounded sample, for all the run's chunks to use."""

from functools import partial

from sqlalchemy import Connection

from app.forecasting.pipeline.learning import MOST_POINTS, learn, needs_learning, sample_of
from app.forecasting.series.series import Series
from app.services.backtesting import Backtest
from app.services.earlier import can_go_on_from
from app.services.stages.stage import Save, Stage, StageContext
from app.store.artifacts import add_artifacts, encode_artifact, link_artifact, linked_artifact
from app.store.learned import OF_BACKTEST, OF_RUN, learned_in_run
from app.store.runs import RunRecord, run_in_service
from app.store.snapshots import entries_at, ids_and_lengths, series_seen

_BATCH_SERIES = 50


def _is_needed(_: Connection, run: RunRecord) -> bool:
    specs = [run.request.model] if run.kind == "forecast" else Backtest.of_run(run).specs
    return bool(run.total) and any(map(needs_learning, specs))


def _work(context: StageContext) -> Save:
    run, budget = context.run, context.budget
    with context.database.read() as connection:
        sample = _sample(connection, run)
        if run.kind == "forecast" and (earlier := _still_good(connection, run, sample)):
            return partial(_use_again, earlier.id, run.id)
    if run.kind == "forecast":
        learned = learn(run.request.model, sample, budget, context.settings.threads)
        name, record = OF_RUN, learned.to_record()
    else:
        backtest = Backtest.of_run(run).having_learned(sample, budget)
        name, record = OF_BACKTEST, backtest.learned.to_record()
    return partial(_store, run.id, name, encode_artifact(record))


def _sample(connection: Connection, run: RunRecord) -> list[Series]:
    """The series that a call with the same data would learn from."""
    positions, series = sample_of(*ids_and_lengths(connection, run)), list[Series]()
    # Implied zeros and groups make series longer than they are stored, so fewer may be enough.
    for first in range(0, len(positions), _BATCH_SERIES):
        entries = entries_at(connection, run.id, positions[first : first + _BATCH_SERIES])
        series += series_seen(connection, run, entries)
        if sum(len(item.values) for item in series) > MOST_POINTS:
            break
    chosen = sample_of([item.id for item in series], [len(item.values) for item in series])
    return [series[index] for index in chosen]


def _still_good(connection: Connection, run: RunRecord, sample: list[Series]) -> RunRecord | None:
    """The run in service, if what it learned will do for this one too."""
    earlier = run_in_service(connection, run.model_id)
    if earlier is None or run.mode == "reselect" or not can_go_on_from(earlier, run):
        return None
    is_good = run.mode == "advance" or not learned_in_run(connection, earlier.id).is_stale(sample)
    return earlier if is_good else None


def _use_again(earlier_id: int, run_id: int, connection: Connection) -> None:
    if artifact_id := linked_artifact(connection, earlier_id, OF_RUN):
        link_artifact(connection, run_id, OF_RUN, artifact_id)


def _store(run_id: int, name: str, encoded: bytes, connection: Connection) -> None:
    (artifact_id,) = add_artifacts(connection, [encoded])
    link_artifact(connection, run_id, name, artifact_id)


LEARN = Stage(is_needed=_is_needed, work=_work)
