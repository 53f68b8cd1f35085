"""The default model: regressors' effects, repairs to the history, and a combination of models."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.forecasting.distributions import Hedged
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.members import combine
from app.forecasting.models.auto.patterns import exact_pattern, second_cycle
from app.forecasting.models.auto.regression import Regression, fit_regression
from app.forecasting.models.auto.zeros import is_sparse, launch
from app.forecasting.models.history import History
from app.forecasting.models.intermittent import fit_intermittent
from app.forecasting.models.model import AnyModel, Fit, Model
from app.forecasting.models.naive import RandomWalk, fit_random_walk
from app.forecasting.models.prediction import Likelihood, Prediction
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.models.wrappers.local_clock import fit_on_local_clock
from app.forecasting.models.wrappers.seasonally_adjusted import with_effect
from app.forecasting.preprocessing.anomalies import Finding, Repairs, find_repairs
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import ModelSummary, Notice, notice

FEWEST_POINTS = 5
MODELLED_POINTS, MODELLED_CYCLES = 4_000, 8  # Older points would add time, and nothing else.


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    kind: str = "auto"
    regression: Regression
    repairs: Repairs
    skipped: int
    inner: AnyModel

    def predict(self, history: History, horizon: int) -> Prediction:
        n, skipped = len(history.values), self.skipped
        effect = self.regression.effect(history, n + horizon)
        repaired = self.repairs.apply(history.values - effect[:n])
        prediction = self.inner.predict(history.of(repaired).after(skipped), horizon)
        prediction = prediction.preceded_by(skipped)
        if self.repairs.shifts:
            fitted = self.repairs.at_own_levels(prediction.fitted)
            upper = self.repairs.at_own_levels(prediction.fitted + prediction.deviations)
            prediction = prediction._replace(fitted=fitted, deviations=upper - fitted)
        if n - 1 in self.repairs.spikes:  # It may yet prove to be the start of a shift.
            size = float(history.values[-1] - effect[n - 1] - repaired[-1])
            prediction = prediction._replace(future=Hedged(prediction.future, size))
        if history.names:
            prediction = with_effect(prediction, effect)
        _, sigma, count = gaussian_fit(history.values, prediction.fitted, np.ones(n), np.nan)
        return prediction._replace(likelihood=Likelihood(np.nan, sigma, count))

    def refit(self, history: History) -> Model:
        if not isinstance(self.inner, Combination):
            return _select(history)
        skipped = _first_relevant(history)
        regression = _regression(history, skipped)
        rest = regression.taken_from(history)
        if not self.inner.scale.takes(rest.values[skipped:]):
            return _select(history)
        repairs = find_repairs(rest.values, rest.seasons)
        inner = self.inner.refit(rest.of(repairs.apply(rest.values)).after(skipped))
        return Auto(regression=regression, repairs=repairs, skipped=skipped, inner=inner)

    def describe(self) -> ModelSummary:
        summary = self.inner.describe()
        summary.setdefault(
            "members", [{"type": summary["type"], "name": summary["name"], "weight": 1}]
        )
        summary["coefficients"] = summary["coefficients"] + self.regression.table()
        return summary

    def regressor_effects(self) -> dict[str, float]:
        return self.regression.effects

    def anomalies(self, history: History) -> list[Finding]:
        return self.repairs.findings(self.regression.taken_from(history).values)


def _first_relevant(history: History) -> int:
    longest = max(usable_seasons(history.seasons, history.values), default=0)
    count = max(MODELLED_POINTS, round(MODELLED_CYCLES * longest))
    return max(history.start_of_latest(count), launch(history))


def _regression(history: History, skipped: int) -> Regression:
    """None for sparse demand, whose zeros would be lost in taking effects out."""
    if not history.names or is_sparse(history.after(skipped)):
        return Regression()
    return fit_regression(history.after(launch(history)))


def _select(history: History) -> Auto:
    skipped, repairs = _first_relevant(history), Repairs()
    regression = _regression(history, skipped)
    rest = regression.taken_from(history)
    recent = rest.after(skipped)
    inner: Model | None = exact_pattern(recent) or second_cycle(recent)
    if inner is None and is_sparse(recent):
        inner = fit_intermittent(recent)
    elif inner is None and recent.observations < FEWEST_POINTS:
        inner = fit_random_walk(recent.values)
    elif inner is None:
        repairs = find_repairs(rest.values, rest.seasons)
        recent = rest.of(repairs.apply(rest.values)).after(skipped)
        inner = exact_pattern(recent) or combine(recent)
    return Auto(regression=regression, repairs=repairs, skipped=skipped, inner=inner)


def _regressor_warnings(model: Auto, history: History) -> list[Notice]:
    if not history.names:
        return []
    if not model.regression.effects and is_sparse(history.after(model.skipped)):
        message = "The series is mostly zero or has ended, which its regressors do not explain."
        return [notice("regressor_dropped", f"{message} They were left out.")]
    return model.regression.warnings(history.after(launch(history)))


class AutoSpec(RegressionSpec):
    """A combination of ARIMA, ETS and Theta with calibrated intervals. The best choice for most."""

    label = "Automatic"
    threaded_from = 200
    type: Literal["auto"]

    def fit(self, history: History) -> Fit:
        return fit_on_local_clock(history, self._fit)

    def _fit(self, history: History) -> Fit:
        model = _select(history)
        warnings = _regressor_warnings(model, history)
        is_fallback = isinstance(model.inner, RandomWalk) and history.observations < FEWEST_POINTS
        if is_fallback:
            message = (
                f"With under {FEWEST_POINTS} values, the forecast just continues the last ones."
            )
            warnings.append(notice("too_short", message))
        return Fit(model, warnings, is_fallback)
