"""The default model: regressors' effects, repairs to the history, and a combination of models."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.forecasting.arrays import Floats
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.models.auto.closures import Closures, find_closures
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.effects import fit_effects, given_names
from app.forecasting.models.auto.patterns import exact_pattern, second_cycle
from app.forecasting.models.auto.recipes import combine
from app.forecasting.models.auto.regression import Regression
from app.forecasting.models.auto.surprises import with_surprises
from app.forecasting.models.auto.zeros import has_ended, is_sparse, launch
from app.forecasting.models.history import History
from app.forecasting.models.intermittent import Intermittent, common_unit, fit_intermittent
from app.forecasting.models.model import AnyModel, Fit, Model
from app.forecasting.models.naive import RandomWalk, fit_random_walk
from app.forecasting.models.pooled.pretrained import require_installed
from app.forecasting.models.prediction import Likelihood, Prediction
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.models.wrappers.local_clock import fit_on_local_clock
from app.forecasting.models.wrappers.open_steps import OpenSteps, blank_phases, fit_open_steps
from app.forecasting.preprocessing.anomalies import Finding, Repairs, find_repairs
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import MemberName, ModelSummary, Notice, notice
from app.settings import Limits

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

    def _plain(self, history: History, horizon: int) -> tuple[History, Floats]:
        """The series without closures and effects; and the effects, through the horizon."""
        effect = self.regression.effect(history, len(history.values) + horizon)
        return history.of(
            self.regression.taken_from(self.closures.blanked(history), effect)
        ), effect

    def predict(self, history: History, horizon: int) -> Prediction:
        n, repairs, (plain, effect) = (
            len(history.values),
            self.repairs,
            self._plain(history, horizon),
        )
        repaired = plain.of(repairs.apply(plain.values)).after(self.skipped)
        prediction = self.inner.predict(repaired, horizon).preceded_by(self.skipped)
        if repairs.shifts:
            fitted = repairs.at_own_levels(prediction.fitted)
            upper = repairs.at_own_levels(prediction.fitted + prediction.deviations)
            prediction = prediction._replace(fitted=fitted, deviations=upper - fitted)
        prediction = with_surprises(prediction, repairs, plain)
        if not self.regression.is_empty:
            prediction = self.regression.put_back(prediction, effect)
        if self.closures.names or self.closures.phases:
            is_open = ~self.closures.mask(history, n + horizon)
            prediction = prediction.times(is_open.astype(np.float64))
            was_open = ~is_open[: self.closures.since] & (
                history.values[: self.closures.since] != 0
            )
            prediction.fitted[: self.closures.since][was_open] = np.nan
        _, sigma, count = gaussian_fit(history.values, prediction.fitted, np.ones(n), np.nan)
        return prediction._replace(likelihood=Likelihood(np.nan, sigma, count))

    def refit(self, history: History) -> Model:
        return _fit(history, self.inner)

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
            notice("regressor_dropped", f"{name!r} {reason}, so it was left out.")
            for name, reason in self.regression.dropped.items()
            # Of the steps around an event, most are expected to have no effect.
            if name not in self.closures.names and not _is_step_around(name, history.names)
        ]

    def calendar_effects(self, history: History, centre: Floats) -> dict[str, Floats]:
        parts = self.regression.calendar_parts(history, centre)
        n, shut = (
            len(history.values),
            self.closures.by_name(history, len(history.values) + len(centre)),
        )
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


def _fit(history: History, earlier: Model | None = None) -> Auto:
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
    has_sparse_demand = is_sparse(history.after(skipped))
    regression = fit_effects(history, launch(history), with_season=has_sparse_demand)
    plain = history.of(
        regression.taken_from(history.values, regression.effect(history, len(history.values)))
    )
    repairs = Repairs()
    if not has_sparse_demand:
        launched = np.where(np.arange(len(plain.values)) < launch(history), np.nan, plain.values)
        repairs = find_repairs(launched, plain.seasons, plain.timeline)
    repaired = plain.of(repairs.apply(plain.values)).after(skipped)
    inner = exact_pattern(repaired) or second_cycle(repaired)
    if inner is None and (has_sparse_demand or has_ended(repaired)):
        inner = replace(fit_intermittent(repaired), unit=common_unit(history.values))
    elif inner is None and repaired.observations < FEWEST_POINTS:
        inner = fit_random_walk(repaired.values)
    elif inner is None:
        inner = (
            earlier.refit(repaired)
            if earlier and _can_refit(earlier, repaired)
            else fit_open_steps(repaired, combine)
        )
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


class LocalSpec(RegressionSpec):
    """What the types built on the local model share. It also serves where the others cannot."""

    threaded_from = 200

    @property
    def asked_members(self) -> set[MemberName]:
        return {self.type}

    @property
    def is_global_optional(self) -> bool:
        """Whether `global` is left out where the data is too little for it to help."""
        return False

    def check_size(self, limits: Limits) -> None:
        if "pretrained" in self.asked_members:
            require_installed()

    def fit(self, history: History) -> Fit:
        return fit_on_local_clock(history, self._fit)

    def _fit(self, history: History) -> Fit:
        model, warnings = _fit(history), []
        is_fallback = isinstance(model.inner, RandomWalk) and history.observations < FEWEST_POINTS
        if is_fallback:
            message = (
                f"With under {FEWEST_POINTS} values, the forecast just continues the last ones."
            )
            warnings.append(notice("too_short", message))
        return Fit(model, warnings, is_fallback)


class AutoSpec(LocalSpec):
    """Statistical models of each series, and models learned from all. The best choice for most."""

    label = "Automatic"
    type: Literal["auto"]
    members: Annotated[list[MemberName], Field(min_length=1, max_length=3)] | None = Field(
        default=None,
        description="By default `local`, and `global` where the data is enough for it to help. "
        'With `["local"]`, each series is forecast on its own.',
    )

    @property
    def asked_members(self) -> set[MemberName]:
        return set(self.members or ("local", "global"))

    @property
    def is_global_optional(self) -> bool:
        return self.members is None


class GlobalSpec(LocalSpec):
    """Boosted trees and a small network, learned from all the series that share a frequency."""

    label = "Learned across series"
    type: Literal["global"]


class PretrainedSpec(LocalSpec):
    """The server's pretrained network, by default Chronos-2. It needs the extra `pretrained`."""

    label = "Pretrained network"
    type: Literal["pretrained"]
