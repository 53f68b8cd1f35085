"""The adjustments for a read of a reconciled run that differs from what the run issued.

Up to the run's horizon they are the stored ones, and beyond it the whole run is reconciled again.
A what-if leaves them as they are, and passes each series' change on to its groups in full.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

import numpy as np

from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.groups.hierarchy import group_key
from app.forecasting.groups.reconciliation import Forecasted, bounds_of
from app.forecasting.pipeline.adjustment import Adjustment
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.results import Result
from app.forecasting.series.series import Series
from app.schemas.stored_forecasts import Scenario
from app.services.groups import Reconciled, issued_in_batches, reconcile_run
from app.services.what_if import assuming
from app.store.database import Database
from app.store.results import StoredResult
from app.store.runs import RunRecord

# Every page of a longer horizon needs the same reconciliation, so the last one is kept.
_remembered: dict[tuple[Database, int, int], Reconciled] = {}


class Readjustment:
    def __init__(
        self, database: Database, run: RunRecord, horizon: int, scenario: Scenario, budget: Budget
    ) -> None:
        self._database, self._run, self._scenario, self._budget = database, run, scenario, budget
        self._options = ForecastOptions(horizon, levels=())
        self._longer = self._reconciled() if horizon > run.request.horizon else None
        self._group_changes: dict[tuple[str, ...], Floats] = defaultdict(partial(np.zeros, horizon))

    def pass_on_changes(self, group: str, affected: Collection[int]) -> None:
        """Sum what the scenario does to the series at these positions, for `of_group` to add."""
        batches = issued_in_batches(self._database, self._run, self._budget, sorted(affected))
        for stored, series in batches:
            before = self.of_series(stored.entry.position, stored, series, is_affected=False)
            after = self.of_series(stored.entry.position, stored, series, is_affected=True)
            key = group_key(self._run.request.groups[group], series.attributes)
            if before.adjustment and after.adjustment:
                self._group_changes[key] += after.adjustment.mean - before.adjustment.mean

    def of_series(
        self, position: int, stored: StoredResult, series: Series, *, is_affected: bool
    ) -> Forecasted:
        item = self._as_issued(stored, series)
        if self._longer:
            item = item._replace(adjustment=self._longer.adjustments.get(position))
        if not (is_affected and item.fitted and item.adjustment):
            return item
        series = assuming(self._scenario, series, item.result)
        own, (_, shift, floor, ceiling) = (
            self._report(item.fitted, series)["forecast"]["mean"],
            item.adjustment,
        )
        mean = np.where(own == 0, 0, own + shift).clip(floor, ceiling)  # It may now be closed.
        return item._replace(series=series, adjustment=Adjustment(mean, mean - own, floor, ceiling))

    def of_group(
        self, name: str, position: int, stored: StoredResult, series: Series
    ) -> Forecasted:
        item = self._longer.groups[position][1] if self._longer else self._as_issued(stored, series)
        change = self._group_changes.get(
            group_key(self._run.request.groups[name], series.attributes)
        )
        if item.adjustment is None or change is None:
            return item
        mean, shift, floor, ceiling = item.adjustment
        return item._replace(adjustment=Adjustment(mean + change, shift + change, floor, ceiling))

    def _as_issued(self, stored: StoredResult, series: Series) -> Forecasted:
        if "adjustment" not in (result := stored.result()):  # It stays out of its groups.
            return Forecasted(series, None, result, None)
        bounds = bounds_of(self._run.request.model, series, result.get("series_count", 1))
        issued = as_floats([result["forecast"]["mean"], result["adjustment"]])
        mean, shift = issued[:, : self._options.horizon]
        return Forecasted(series, stored.fitted(series), result, Adjustment(mean, shift, *bounds))

    def _reconciled(self) -> Reconciled:
        def unadjusted(stored: StoredResult, series: Series) -> Result:
            _, fitted, result, _ = self._as_issued(stored, series)
            return guarded(series.id, partial(self._report, fitted, series)) if fitted else result

        key = (self._database, self._run.id, self._options.horizon)
        if (reconciled := _remembered.get(key)) is None:
            reconciled = reconcile_run(
                self._database, self._run, self._options, unadjusted, self._budget
            )
            _remembered.clear()
            _remembered[key] = reconciled
        return reconciled

    def _report(self, fitted: FittedModel, series: Series) -> Result:
        return report(fitted, series, self._options, self._budget.for_one_series())
