"""Backtests: models forecast a series' own past, and are compared with the seasonal naive."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, NamedTuple, NotRequired

import numpy as np
import orjson
from pydantic import Field
from typing_extensions import TypedDict

from app.errors import ForecastdError
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.evaluation.folds import BacktestPlan, Split
from app.forecasting.evaluation.scores import Scores, score_sums, scores_of
from app.forecasting.evaluation.stability import Stability, figure, stability
from app.forecasting.kernels.criteria import ROUNDING
from app.forecasting.models.naive import SeasonalNaiveSpec
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.decisions import normal_scores
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.learning import Learned
from app.forecasting.pipeline.report import described
from app.forecasting.results import Interval, Notice, Status, notice
from app.forecasting.series.series import quoted

BENCHMARK = "seasonal_naive"


class Fold(TypedDict):
    cutoff: Annotated[
        str | int, Field(description="The last point trained on: its time, or else its position.")
    ]
    offset: Annotated[int, Field(description="The position of the first point forecast.")]
    train_length: int
    model: Annotated[str, Field(description="The model that was fitted.")]
    timestamps: Sequence[str] | None
    actual: Floats
    point: Floats
    intervals: list[Interval]
    metrics: Scores


class StepScores(Scores):
    step: int


class ModelBacktest(TypedDict):
    """How one model did on one series. If it failed in any fold, it has only an `error`."""

    name: Annotated[str, Field(description="The type, with the options that were given.")]
    type: str
    status: Status
    warnings: list[Notice]
    error: NotRequired[Notice]
    metrics: NotRequired[Scores]
    stability: NotRequired[Stability]
    by_step: NotRequired[list[StepScores]]
    folds: NotRequired[list[Fold]]


class SeriesBacktest(TypedDict):
    """The backtest of one series. It has failed if every model asked for did."""

    id: str
    status: Status
    warnings: list[Notice]
    attributes: NotRequired[dict[str, str]]
    error: NotRequired[Notice]
    best: NotRequired[Annotated[str, Field(description="The name of the lowest MAE.")]]
    beats_seasonal_naive: NotRequired[bool]
    summary: NotRequired[str]
    models: NotRequired[
        Annotated[
            list[ModelBacktest], Field(description="In the order asked, then the seasonal naive.")
        ]
    ]


class Contender(NamedTuple):
    name: str
    spec: Spec | None  # None for the benchmark, whose season each fold decides.

    @property
    def type(self) -> str:
        return self.spec.type if self.spec else BENCHMARK


def contenders(specs: Sequence[Spec]) -> list[Contender]:
    """The models and then the benchmark, under names that differ and do not depend on the data."""
    names, seen = [], Counter[str]()
    for spec in specs:
        options = spec.model_dump(exclude_defaults=True, exclude={"type"})
        shown = ", ".join(
            f"{key}={orjson.dumps(value).decode()}".replace('"', "").removesuffix(".0")
            for key, value in options.items()
        )
        shown = shown if len(shown) <= 100 else f"{shown[:99]}…"
        seen[name := f"{spec.type}({shown})" if shown else spec.type] += 1
        names.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
    benchmark = f"{BENCHMARK} (benchmark)" if BENCHMARK in seen else BENCHMARK
    return [*map(Contender, names, specs), Contender(benchmark, None)]


@lru_cache(maxsize=64)
def _seasonal_naive(season: int) -> Spec:
    return SeasonalNaiveSpec(type="seasonal_naive", season_length=season)


class FoldRunner:
    """One model's way through the folds of one series. If time runs out, it can be resumed."""

    def __init__(
        self,
        contender: Contender,
        splits: Sequence[Split],
        plan: BacktestPlan,
        learned: Sequence[Learned],
    ) -> None:
        """`learned` holds what was learned across series for each fold."""
        self._learned = learned
        self._contender, self._splits, self._plan = contender, splits, plan
        # For each fold: the point forecast, then the lower and the upper bound of each level.
        self._quantiles = np.empty((len(splits), 1 + 2 * len(plan.levels), plan.horizon))
        self._models: list[str] = []
        self._fitted: FittedModel | None = None
        self._warnings: dict[str, Notice] = {}
        self._has_fallen_back = False

    def run(self, budget: Budget) -> ModelBacktest:
        for split in self._splits[len(self._models) :]:
            try:
                self._forecast(split, budget)
            except ForecastdError as error:
                where = f"In fold {len(self._models) + 1}, with the cutoff {split.cutoff}"
                raise type(error)(f"{where}: {error.message}", code=error.code) from error
        return self._report()

    def _forecast(self, split: Split, budget: Budget) -> None:
        plan, spec, fitted = self._plan, self._contender.spec, self._fitted
        train = split.with_known_future()
        if spec is None:
            spec, train = _seasonal_naive(split.season), replace(train, regressors={})
        if fitted is None or plan.refit or self._contender.spec is None:
            self._fitted = fitted = fit(spec, train, budget, plan.horizon)[0]
            self._has_fallen_back |= fitted.is_fallback
            self._warnings.update((warning["code"], warning) for warning in fitted.warnings)
        fitted = self._learned[len(self._models)].completed(spec, fitted, train, budget)
        _, prediction = fitted.predict(train, plan.horizon, budget)
        future = fitted.outcomes(train, prediction)
        quantiles = self._quantiles[len(self._models)]
        quantiles[0], quantiles[1:] = future.median(), future.at(normal_scores(plan.levels))
        self._models.append(described(fitted, prediction)["name"])

    def _scores(self) -> tuple[Scores, list[Scores], list[Scores]]:
        """Overall, by step and by fold."""
        splits, horizon, levels = self._splits, self._plan.horizon, self._plan.levels
        folds, steps = np.divmod(np.arange(len(splits) * horizon), horizon)
        actual = np.concatenate([split.actual for split in splits])
        scales = as_floats([split.scale for split in splits])[folds]
        points = actual, np.concatenate(self._quantiles, axis=1), scales, as_floats(levels)
        by_step = score_sums(*points, steps, horizon)
        by_fold = score_sums(*points, folds, len(splits))
        return (
            scores_of(by_fold.sum(axis=0), levels),
            [scores_of(sums, levels) for sums in by_step],
            [scores_of(sums, levels) for sums in by_fold],
        )

    def _report(self) -> ModelBacktest:
        plan, splits = self._plan, self._splits
        overall, by_step, by_fold = self._scores()
        folds: list[Fold] = [
            {
                "cutoff": split.cutoff,
                "offset": split.offset,
                "train_length": len(split.train.values),
                "model": model,
                "timestamps": split.timestamps,
                "actual": split.actual,
                "point": rows[0],
                "intervals": [
                    {"level": level, "lower": rows[2 * i + 1], "upper": rows[2 * i + 2]}
                    for i, level in enumerate(plan.levels)
                ],
                "metrics": scores,
            }
            for split, model, rows, scores in zip(
                splits, self._models, self._quantiles, by_fold, strict=True
            )
        ]
        errors, fresh = [scores["mae"] for scores in by_fold], min(plan.step / plan.horizon, 1)
        return {
            "name": self._contender.name,
            "type": self._contender.type,
            "status": "fallback" if self._has_fallen_back else "ok",
            "warnings": list(self._warnings.values()),
            "metrics": overall,
            "stability": stability(errors, fresh, _rounding_error(splits)),
            "by_step": [{"step": step, **scores} for step, scores in enumerate(by_step, 1)],
            "folds": folds,
        }


def _rounding_error(splits: Sequence[Split]) -> float:
    return ROUNDING * abs(float(splits[-1].actual[-1]))


def failed_model(contender: Contender, error: Notice) -> ModelBacktest:
    name, kind = contender.name, contender.type
    return {"name": name, "type": kind, "status": "failed", "warnings": [], "error": error}


def compare(models: list[ModelBacktest], splits: Sequence[Split]) -> SeriesBacktest:
    """The verdict on a series' `models`, of which the last is the benchmark."""
    *asked, benchmark = models
    series = splits[0].train
    result: SeriesBacktest = {"id": series.id, "status": "ok", "warnings": []}
    if not (scored := [model for model in asked if "metrics" in model]):
        return {**result, "status": "failed", "error": asked[0]["error"], "models": models}
    best = min(scored, key=lambda model: model["metrics"]["mae"])
    error = best["metrics"]["mae"]
    bar = benchmark["metrics"]["mae"] if "metrics" in benchmark else math.inf
    is_better = error < bar - _rounding_error(splits)
    summary = f"{best['name']} has an MAE of {figure(error)}"
    if "metrics" not in benchmark:
        summary += ". The seasonal naive could not be scored."
    else:
        pairs = zip(best["folds"], benchmark["folds"], strict=True)
        wins = sum(ours["metrics"]["mae"] < theirs["metrics"]["mae"] for ours, theirs in pairs)
        if is_better:
            summary += f" and beats the seasonal naive ({figure(bar)}) by {1 - error / bar:.1%}."
        else:
            summary += f" and does not beat the seasonal naive ({figure(bar)})."
        summary += f" It is ahead in {wins} of {len(splits)} fold{'s' * (len(splits) > 1)}."
        result["beats_seasonal_naive"] = is_better
    if series.regressors:
        message = (
            f"The scores rely on the true future values of {quoted(list(series.regressors))}. "
            "If those have to be forecast too, real errors will be larger."
        )
        result["warnings"].append(notice("true_future_regressors", message))
        summary += f" {message}"
    if lost := [model["name"] for model in models if "error" in model]:
        message = f"Left out of the comparison, having failed: {quoted(lost)}."
        result["warnings"].append(notice("model_failed", message))
    winner = best if is_better else benchmark
    return {**result, "best": winner["name"], "summary": summary, "models": models}
