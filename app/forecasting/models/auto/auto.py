"""The local model of a series: closures, effects and repairs, around a combination of models."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.models.auto.closures import Closures, find_closures
from app.forecasting.models.auto.columns import given_names
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.effects import fit_effects
from app.forecasting.models.auto.patterns import exact_pattern, second_cycle
from app.forecasting.models.auto.recipes import combine
from app.forecasting.models.auto.regression import Regression
from app.forecasting.models.auto.surprises import with_surprises
from app.forecasting.models.auto.zeros import has_ended, is_sparse, launch
from app.forecasting.models.history import History
from app.forecasting.models.intermittent import Intermittent, common_unit, fit_intermittent
from app.forecasting.models.model import AnyModel, Model
from app.forecasting.models.naive import fit_random_walk
from app.forecasting.models.prediction import Likelihood, Prediction
from app.forecasting.models.wrappers.open_steps import OpenSteps, blank_phases, fit_open_steps
from app.forecasting.preprocessing.anomalies import Finding, Repairs, find_repairs
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import ModelSummary, Notice, notice

FEWEST_POINTS = 5
MODELLED_POINTS, MODELLED_CYCLES = 4_000, 8  # Older points would add time, and nothing else.


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    kind: str = "auto"
    closures: Closures = field(default_factory=Closures)
    regression: Regression
    repairs: Repairs
    skipped: int  # The first points, which `inner` does not see.
    inner: AnyModel

    def _plain(self, history: History, horizon: int) -> tuple[History, Floats | None]:
        return self.regression.taken_from(history, self.closures.blanked(history), horizon)

    def predict(self, history: History, horizon: int) -> Prediction:
        n, repairs = len(history.values), self.repairs
        plain, effect = self._plain(history, horizon)
        repaired = plain.of(repairs.apply(plain.values)).after(self.skipped)
        prediction = self.inner.predict(repaired, horizon).preceded_by(self.skipped)
        if repairs.shifts:
            fitted = repairs.at_own_levels(prediction.fitted)
            upper = repairs.at_own_levels(prediction.fitted + prediction.deviations)
            prediction = prediction._replace(fitted=fitted, deviations=upper - fitted)
        prediction = with_surprises(prediction, repairs, plain)
        if effect is not None:
            prediction = self.regression.put_back(prediction, effect)
        if self.closures.names or self.closures.phases:
            is_open = ~self.closures.mask(history, n + horizon)
            prediction = prediction.times(is_open.astype(np.float64))
            earlier = slice(self.closures.since)  # Steps that are closed now were open then.
            prediction.fitted[earlier][~is_open[earlier] & (history.values[earlier] != 0)] = np.nan
        _, sigma, count = gaussian_fit(history.values, prediction.fitted, np.ones(n), np.nan)
        return prediction._replace(likelihood=Likelihood(np.nan, sigma, count))

    def refit(self, history: History) -> Model:
        return fit_local(history, self.inner)

    def describe(self) -> ModelSummary:
        summary = self.inner.describe()
        summary.setdefault(
            "members", [{"type": summary["type"], "name": summary["name"], "weight": 1}]
        )
        for member in summary["members"]:
            member["member"] = "local"
        summary["coefficients"] = summary["coefficients"] + self.regression.table()
        if self.closures.labels:
            summary["closed"] = list(self.closures.labels)
        return summary

    def warnings(self, history: History) -> list[Notice]:
        return [
            notice("regressor_dropped", f"{name!r} {reason}, so the local model left it out.")
            for name, reason in self.regression.dropped.items()
            # Of the steps around an event, most are expected to have no effect.
            if name not in self.closures.names and not _is_step_around(name, history.names)
        ]

    def calendar_effects(self, history: History, centre: Floats) -> dict[str, Floats]:
        parts = self.regression.calendar_parts(history, centre)
        n = len(history.values)
        shut = self.closures.by_name(history, n + len(centre))
        if names := [name for name in shut if name in history.holiday_names]:
            others = tuple(name for name in self.closures.when_on if name not in names)
            opened = replace(self, closures=replace(self.closures, when_on=others))
            lost = opened.predict(history, len(centre)).future.median() - centre
            count = np.maximum(np.sum([shut[name][n:] for name in names], axis=0), 1)
            parts |= {name: parts[name] - lost * shut[name][n:] / count for name in names}
        return parts

    def seasons(self, history: History) -> tuple[float, ...]:
        if isinstance(self.inner, Intermittent):
            return (float(len(self.regression.season)),) * bool(self.regression.season)
        return self.inner.seasons(history.after(self.skipped))

    def anomalies(self, history: History) -> list[Finding]:
        return self.repairs.findings(self._plain(history, 0)[0].values)

    def outages(self, history: History) -> list[Finding]:
        found = self.anomalies(history) if self.repairs.outages else []
        return [finding for finding in found if finding.kind == "outage"]


def _is_step_around(name: str, names: tuple[str, ...]) -> bool:
    event, _, step = name.rpartition(" ")
    return event in names and step[:1] in ("+", "-") and step[1:].isdigit()


def _first_relevant(history: History) -> int:
    longest = max(usable_seasons(history.seasons, history.values), default=0)
    count = max(MODELLED_POINTS, round(MODELLED_CYCLES * longest))
    return max(history.start_of_latest(count), launch(history))


def fit_local(history: History, earlier: Model | None = None) -> Auto:
    """With an `earlier` inner model, its members keep their forms if they still apply."""
    skipped = _first_relevant(history)
    inner: Model | None = exact_pattern(history.after(skipped))
    if inner:
        dropped = dict.fromkeys(given_names(history), "is not needed for an exact pattern")
        return Auto(
            regression=Regression(dropped=dropped), repairs=Repairs(), skipped=skipped, inner=inner
        )
    closures = find_closures(history, skipped)
    history = history._replace(values=closures.blanked(history))
    has_sparse_demand, start = is_sparse(history.after(skipped)), launch(history)
    regression = fit_effects(history, start, with_season=has_sparse_demand)
    plain, _ = regression.taken_from(history, history.values, 0)
    repairs = Repairs()
    if not has_sparse_demand:
        launched = plain.values.copy()
        launched[:start] = np.nan
        repairs = find_repairs(launched, plain.seasons, plain.timeline)
    repaired = plain.of(repairs.apply(plain.values)).after(skipped)
    inner = exact_pattern(repaired) or second_cycle(repaired)
    if inner is None and (has_sparse_demand or has_ended(repaired)):
        inner = replace(fit_intermittent(repaired), unit=common_unit(history.values))
    elif inner is None and repaired.observations < FEWEST_POINTS:
        inner = fit_random_walk(repaired.values)
    elif inner is None and earlier and _can_refit(earlier, repaired):
        inner = earlier.refit(repaired)
    elif inner is None:
        inner = fit_open_steps(repaired, combine)
    return Auto(
        closures=closures, regression=regression, repairs=repairs, skipped=skipped, inner=inner
    )


def _can_refit(inner: Model, history: History) -> bool:
    layout = (inner.period, inner.blank) if isinstance(inner, OpenSteps) else (1, ())
    inner = inner.inner if isinstance(inner, OpenSteps) else inner
    return (
        isinstance(inner, Combination)
        and inner.scale.takes(history.values)
        and layout == blank_phases(history)
    )
