"""Backtesting series with several models, each within its share of time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from app.errors import ForecastdError, TimeLimit
from app.forecasting.budget import Budget
from app.forecasting.evaluation.backtest import (
    Contender,
    FoldRunner,
    ModelBacktest,
    SeriesBacktest,
    compare,
    contenders,
    failed_model,
)
from app.forecasting.evaluation.fold_learning import LearnedByCutoff, learn_by_cutoff
from app.forecasting.evaluation.folds import USUAL_WINDOWS, BacktestPlan, split
from app.forecasting.evaluation.leaderboard import Standing, scorecard, standings
from app.forecasting.groups.reconciliation import group_spec
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.learning import usable_cores
from app.forecasting.pipeline.parallel import map_on_cores
from app.forecasting.results import failed
from app.forecasting.series.series import Series
from app.schemas.backtests import StoredBacktestRequest
from app.schemas.encoding import to_json
from app.schemas.models import ModelRequest
from app.settings import Limits
from app.store.runs import RunRecord


class Scored(NamedTuple):
    result: dict[str, Any]
    card: bytes | None


def _failure(series: Series, error: ForecastdError) -> Scored:
    return Scored(dict(failed(series.id, error)), None)


class Backtest(NamedTuple):
    """What is done with each series."""

    contenders: list[Contender]
    plan: BacktestPlan
    learned: LearnedByCutoff = LearnedByCutoff()

    @staticmethod
    def of_model(model: ModelRequest, options: StoredBacktestRequest) -> "Backtest":
        specs = [model.model, *options.models]
        levels = model.levels if options.levels is None else options.levels
        plan = options.to_plan(specs, options.horizon or model.horizon, levels)
        return Backtest(contenders(specs), plan)

    @staticmethod
    def of_run(run: RunRecord) -> "Backtest":
        return Backtest.of_model(run.request, StoredBacktestRequest.model_validate(run.options))

    @property
    def numbers_per_series(self) -> int:
        folds, horizon = self.plan.windows or USUAL_WINDOWS, self.plan.horizon
        bounds = 2 * len(self.plan.levels)
        forecasts, scores = folds * horizon * (3 + bounds), (folds + horizon + 1) * (11 + bounds)
        return len(self.contenders) * (forecasts + scores)

    def check(self, limits: Limits, series: int = 1) -> None:
        """Refuse, before any work, a horizon or a reply that would be too large."""
        limits.enforce("max_horizon", self.plan.horizon, "The horizon", "horizon")
        numbers = series * self.numbers_per_series
        limits.enforce("max_reply_numbers", numbers, "The count of numbers in the reply")

    def standings(self, cards: Sequence[bytes]) -> list[Standing]:
        return standings(cards, [entry.name for entry in self.contenders], self.plan.levels)

    @property
    def specs(self) -> list[Spec]:
        return [contender.spec for contender in self.contenders if contender.spec]

    def having_learned(self, series: Sequence[Series], budget: Budget) -> "Backtest":
        return self._replace(learned=learn_by_cutoff(self.specs, series, self.plan, budget))

    def for_groups(self) -> "Backtest":
        """The same, for the summed series of groups."""
        entries = [c._replace(spec=c.spec and group_spec(c.spec)) for c in self.contenders]
        return Backtest(entries, self.plan)

    def run_all(
        self,
        series: Sequence[Series],
        budget: Budget,
        threads: int,
        keep_going: Callable[[str], bool] = lambda _: True,
    ) -> list[Scored]:
        threads = usable_cores(self.specs, threads)
        outcomes = map_on_cores(
            self._scored,
            series,
            budget,
            failure=_failure,
            cores=threads,
            threads=threads,
            keep_going=lambda outcome: keep_going(outcome.result["id"]),
        )
        for (result, _), item in zip(outcomes, series, strict=False):
            if item.attributes:
                result["attributes"] = item.attributes
            if "models" in result:
                result["models"] = orjson.Fragment(result["models"])
        return outcomes

    def _scored(self, series: Series, budget: Budget) -> Scored:
        result = self.run(series, budget)
        card = scorecard(result) if "best" in result else None
        # As objects, the folds of a large call would take many times the memory of their JSON.
        return Scored({**result, "models": to_json(result["models"])}, card)

    def run(self, series: Series, budget: Budget) -> SeriesBacktest:
        splits = split(series, self.plan, budget)
        runners = [
            FoldRunner(contender, splits, self.plan, self.learned.for_folds(i, splits))
            for i, contender in enumerate(self.contenders)
        ]
        reports: dict[int, ModelBacktest] = {}
        # So that a slow model cannot starve the others, each first gets a fair share of the time.
        # Those that need more then go on with what is left.
        waiting = list(range(len(runners)))
        for _ in range(2):
            for turn, i in enumerate(waiting):
                share = budget.for_one_series()
                share.deadline[0] -= max(share.seconds_left, 0) * (1 - 1 / (len(waiting) - turn))
                reports[i] = _attempt(runners[i], self.contenders[i], share)
            errors = {i: reports[i].get("error") for i in waiting}
            waiting = [
                i for i, error in errors.items() if error and error["code"] == TimeLimit.code
            ]
        return compare(list(reports.values()), splits)


def _attempt(runner: FoldRunner, contender: Contender, budget: Budget) -> ModelBacktest:
    outcome: Any = guarded(contender.name, partial(runner.run, budget))
    return failed_model(contender, outcome["error"]) if "error" in outcome else outcome
