"""The groups of a stored model: checking them, and reconciling a run's series with them."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

from sqlalchemy import Connection

from app.forecasting.budget import Budget
from app.forecasting.groups.alignment import Span, common_span
from app.forecasting.groups.hierarchy import Groupings, check_attributes, summed_groups
from app.forecasting.groups.reconciliation import Forecasted, Reconciler
from app.forecasting.pipeline.adjustment import Adjustment
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.results import Result
from app.forecasting.series.series import Series
from app.settings import Limits
from app.store.database import Database
from app.store.datasets import DatasetRecord
from app.store.groups import attribute_names
from app.store.results import IssuedForecast, failed_ids, issued_at
from app.store.runs import RunRecord
from app.store.series import data_ends, extents, next_position, series_between
from app.store.snapshots import ended_entries, series_seen

_BATCH_SERIES, _BATCH_BYTES = 1_000, 16_000_000
_BYTES_PER_STEP = 64  # For one series, while the run is being reconciled.


class Reconciled(NamedTuple):
    adjustments: dict[int, Adjustment]  # By position, for each series that has a forecast.
    groups: list[tuple[str, Forecasted]]  # In the order of their positions, each with its name.


def checked_span(connection: Connection, edition_id: int, groupings: Groupings) -> Span:
    """The span of a dataset, or an error if its series cannot be summed into these groups."""
    wanted = {name for names in groupings.values() for name in names}
    check_attributes(groupings, attribute_names(connection, edition_id, wanted))
    return common_span(extents(connection, edition_id))


def check_size(series: int, horizon: int, limits: Limits) -> None:
    subject = "The memory in bytes for reconciling so many series over this horizon"
    limits.enforce("max_unpacked_bytes", _BYTES_PER_STEP * series * horizon, subject, "horizon")


def issued_in_batches(
    database: Database, run: RunRecord, budget: Budget, positions: Sequence[int] | None = None
) -> Iterator[tuple[IssuedForecast, Series]]:
    """The results at `positions`, or else all, with their series. Few are in memory at a time."""
    positions = range(run.total) if positions is None else positions
    size = _batch_size(run.pinned_span)
    for first in range(0, len(positions), size):
        budget.check()
        with database.read() as connection:
            issued = issued_at(connection, run.id, positions[first : first + size])
            series = series_seen(connection, run, [item.entry for item in issued])
        yield from zip(issued, series, strict=True)


def ended_series(database: Database, run: RunRecord, budget: Budget) -> Iterator[Series]:
    """Those that had ended when the run began. They still count in their groups' history."""
    with database.read() as connection:
        entries, size = ended_entries(connection, run), _batch_size(run.pinned_span)
    for first in range(0, len(entries), size):
        budget.check()
        with database.read() as connection:
            series = series_seen(connection, run, entries[first : first + size])
        yield from series


def reconcile_run(
    database: Database,
    run: RunRecord,
    options: ForecastOptions,
    unadjusted: Callable[[IssuedForecast, Series], Result],
    budget: Budget,
) -> Reconciled:
    """Forecast a run's groups, and reconcile them with the `unadjusted` result of each series."""
    check_size(run.total, options.horizon, budget.limits)
    reconciler = Reconciler(run.request.model, run.request.groups, run.pinned_span, budget.limits)
    positions = []
    for stored, series in issued_in_batches(database, run, budget):
        reconciler.add(series, result := unadjusted(stored, series))
        if "forecast" in result:
            positions.append(stored.entry.position)
    for series in ended_series(database, run, budget):
        reconciler.hierarchy.add_history(series)
    adjustments, groups = reconciler.reconcile(options, budget)
    budget.check()  # A group whose time ran out has not failed by its own fault.
    return Reconciled(dict(zip(positions, adjustments, strict=True)), groups)


def current_sums(
    database: Database, dataset: DatasetRecord, run: RunRecord, group: str, budget: Budget
) -> list[Series]:
    """The run's groups of one name, summed from a dataset as it is now.

    They leave out the series that failed in the run, as its forecasts did. They end where half of
    the series do, so that a forecast is not scored against what is mostly estimates.
    """
    edition_id = dataset.edition_id
    with database.read() as connection:
        with_zeros = data_ends(connection, dataset).with_zeros
        span = common_span(extents(connection, edition_id))
        failed, end = failed_ids(connection, run.id), next_position(connection, edition_id)
    ends = []

    def members() -> Iterator[Series]:
        for first in range(0, end, size := _batch_size(span)):
            budget.check()
            with database.read() as connection:
                rows = series_between(connection, edition_id, first, first + size)
            for series in (with_zeros(r.series) for r in rows if r.series.id not in failed):
                if not series.ended:
                    ends.append(span.offset(series.timeline) + len(series.values))
                yield series

    groups = summed_groups({group: run.request.groups[group]}, span, members(), budget.limits)
    last = median_low(ends or [0])
    return [summed.series().head(max(last - summed.first, 0)) for summed in groups]


def _batch_size(span: Span) -> int:
    return min(max(_BATCH_BYTES // (8 * span.length + 1), 1), _BATCH_SERIES)
