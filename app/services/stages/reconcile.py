"""The stage of a model with groups. A run reconciles them, and a backtest scores them."""

from collections.abc import Mapping
from itertools import chain

from sqlalchemy import Connection

from app.forecasting.groups.hierarchy import summed_groups
from app.forecasting.pipeline.adjustment import Adjustment
from app.forecasting.pipeline.change import count_adjustment
from app.services.backtesting import Backtest
from app.services.groups import ended_series, issued_in_batches, reconcile_run
from app.services.stages.stage import Save, Stage, StageContext
from app.store.bulk import batches
from app.store.groups import GroupRow, add_groups, group_row
from app.store.results import Ranks, bodies_at, decode_result, encode_result, replace_bodies
from app.store.runs import RunRecord


def _is_needed(_: Connection, run: RunRecord) -> bool:
    return bool(run.request.groups and run.total)


def _work(context: StageContext) -> Save:
    is_forecast = context.run.kind == "forecast"
    bodies, groups = _reconciled(context) if is_forecast else ({}, _backtested(context))

    def save(connection: Connection) -> None:
        replace_bodies(connection, context.run.id, bodies)
        add_groups(connection, context.run.id, groups)

    return save


def _reconciled(context: StageContext) -> tuple[dict[int, tuple[bytes, Ranks]], list[GroupRow]]:
    run, rows = context.run, []
    adjustments, groups = reconcile_run(
        context.database,
        run,
        run.request.forecast_options,
        lambda stored, _: stored.result(),
        context.budget,
    )
    for name, (series, fitted, result, adjustment) in groups:
        if adjustment:
            adjustment.apply(result)
        record = fitted.to_record() if fitted else b""
        rows.append(group_row(name, series, encode_result(result), record))
    return _adjusted_bodies(context, adjustments), rows


def _adjusted_bodies(
    context: StageContext, adjustments: Mapping[int, Adjustment]
) -> dict[int, tuple[bytes, Ranks]]:
    """The results are read a second time, since parsed they would take ten times the memory."""
    adjusted = {}
    for positions in batches(adjustments):
        context.budget.check()
        with context.database.read() as connection:
            bodies = bodies_at(connection, context.run.id, positions)
        for position, body in bodies.items():
            adjustments[position].apply(result := decode_result(body))
            count_adjustment(result)
            adjusted[position] = encode_result(result), Ranks.of(result)
    return adjusted


def _backtested(context: StageContext) -> list[GroupRow]:
    run, budget = context.run, context.budget
    forecast = (series for _, series in issued_in_batches(context.database, run, budget))
    members = chain(forecast, ended_series(context.database, run, budget))
    groups = summed_groups(run.request.groups, run.pinned_span, members, budget.limits)
    backtest, rows = Backtest.of_run(run).for_groups(), []
    for batch in batches(groups):
        outcomes = backtest.run_all([group.series() for group in batch], budget, threads=1)
        for group, (result, card) in zip(batch, outcomes, strict=True):
            rows.append(
                group_row(group.name, group.series(), encode_result(result), scorecard=card)
            )
    return rows


RECONCILE = Stage(is_needed=_is_needed, work=_work)
