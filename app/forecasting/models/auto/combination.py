"""A weighted mean of models, with intervals that allow for being wrong about the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.distributions import HeavyTailed, Restored
from app.forecasting.kernels.autoregression import (
    autocorrelations,
    correlated_variances,
    one_step_errors,
)
from app.forecasting.kernels.linear import root_mean_square, weighted_mean
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.history import History
from app.forecasting.models.model import AnyModel, Model
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.transforms import LOG, SQRT, Transform
from app.forecasting.results import ModelSummary

_ONE_DEVIATION = np.array([[-1.0], [1.0]])
_SCALE_NAMES = {"none": "", "log": " on logs", "sqrt": " on square roots"}

# Estimates are uncertain, and that matters more the further a forecast goes beyond the data's
# length. These constants were set on M3 and on M4's hourly and weekly series.
DRIFT_IN_ESTIMATES = 1.5
POINTS_PER_DEGREE_OF_FREEDOM = 2.0
MOST_DEGREES_OF_FREEDOM = 12.0
# A few errors are weak evidence, so each ratio counts only by this power.
TRUST_IN_BACKTEST, TRUST_IN_RECENT = 0.5, 0.3
RECENT_POINTS = 16
CASES_FOR_HALF_TRUST = 8


@dataclass(frozen=True, kw_only=True)
class Scale:
    """A transform that accepts any later value: what it cannot take counts as `lowest`."""

    transform: Transform
    lowest: float | None = None

    def apply(self, values: Floats) -> Floats:
        bounded = values if self.lowest is None else np.maximum(values, self.lowest)
        return self.transform.apply_unchecked(bounded)

    def takes(self, values: Floats) -> bool:
        return self.lowest is None or bool(np.fmin.reduce(values) >= self.lowest)

    def history(self, history: History) -> History:
        has_zero = history.has_zero and self.transform.keeps_zero
        return history._replace(values=self.apply(history.values), has_zero=has_zero)


class MemberForecast(NamedTuple):
    """One member's prediction, on the combination's scale."""

    fitted: Floats
    errors: Floats
    centre: Floats
    variance: Floats
    impulse: Floats
    correlations: Floats  # Of its past one-step errors, from lag 0 through the horizon.

    def sum_variances(self, points: int) -> Floats:
        """Those of the sum through each step, also going by the past errors."""
        carried = np.cumsum(self.impulse)
        # The errors in estimating a level and a slope are shared by all steps.
        estimates = 2 * np.cumsum(carried) ** 2 / (points * np.cumsum(carried**2))
        return np.asarray(correlated_variances(carried, self.correlations) * (1 + estimates))


def _checked_variances(forecasts: Sequence[MemberForecast], points: int) -> Floats:
    """Each member's variance, moved towards what its past errors would have given at each step.

    A member that takes noise for lasting change has errors that cancel, and one that misses a
    trend has errors that add up. The further the step, the fewer such cases the past holds.
    """
    variances, impulses, seen = np.array(
        [
            (o.variance, o.impulse, correlated_variances(o.impulse, o.correlations))
            for o in forecasts
        ]
    ).transpose(1, 0, 2)
    ratios = seen / (impulses * impulses).cumsum(axis=1)
    trust = points / (points + CASES_FOR_HALF_TRUST * np.arange(1, seen.shape[1] + 1))
    return np.asarray(variances * np.maximum(ratios, 1e-6) ** trust)


@dataclass(frozen=True, kw_only=True)
class Member:
    model: AnyModel
    is_scaled: bool = True  # Whether it models the combination's scale or the series' own.
    weight: float = 1.0
    late_weight: float = 1.0

    def _view(self, history: History, scale: Scale) -> History:
        return scale.history(history) if self.is_scaled else history

    def refit(self, history: History, scale: Scale) -> "Member":
        return replace(self, model=self.model.refit(self._view(history, scale)))

    def forecast(self, history: History, scale: Scale, horizon: int) -> MemberForecast:
        prediction = self.model.predict(self._view(history, scale), horizon)
        fitted, centre = prediction.fitted, prediction.future.median()
        low, high = prediction.future.at(_ONE_DEVIATION)
        if not self.is_scaled:
            fitted, low, centre, high = map(scale.apply, (fitted, low, centre, high))
        errors = one_step_errors(scale.apply(history.values), fitted)
        variance, correlations = ((high - low) / 2) ** 2, autocorrelations(errors, horizon)
        return MemberForecast(fitted, errors, centre, variance, prediction.impulse, correlations)


@dataclass(frozen=True, kw_only=True)
class Combination(Model):
    kind: str = "combination"
    scale: Scale
    members: tuple[Member, ...]
    early_steps: int = 1  # Up to here the members' `weight` holds,
    late_steps: int = 2  # and from here their `late_weight`.
    points: int  # How many the estimates rest on.
    backtest_ratio: float = 1.0  # The series' own backtest errors over those that were expected.
    recent_ratio: float = 1.0  # Its latest one-step errors over all of them.
    sigma: float = 0.0

    @property
    def early_weights(self) -> Floats:
        return np.array([[member.weight] for member in self.members])

    def weights(self, horizon: int) -> Floats:
        """A row for each member, with its weight at each step."""
        early = self.early_weights
        late = np.array([[member.late_weight] for member in self.members])
        beyond = np.arange(1, horizon + 1) - self.early_steps
        lateness = (beyond / max(self.late_steps - self.early_steps, 1)).clip(0, 1)
        return np.asarray(early + (late - early) * lateness)

    def pool(self, forecasts: Sequence[MemberForecast]) -> tuple[Floats, Floats]:
        """The centre, and its deviation."""
        centres = np.array([forecast.centre for forecast in forecasts])
        horizon, weights = centres.shape[1], self.weights(centres.shape[1])
        centre = weighted_mean(centres, weights)
        noise = weighted_mean(_checked_variances(forecasts, self.points), weights)
        disagreement = weighted_mean((centres - centre) ** 2, weights)
        inflation = 1 + DRIFT_IN_ESTIMATES * np.arange(1, horizon + 1) / self.points
        return centre, self.spread * np.sqrt((noise + disagreement) * inflation)

    @property
    def spread(self) -> float:
        return float(self.backtest_ratio**TRUST_IN_BACKTEST * self.recent_ratio**TRUST_IN_RECENT)

    def predict(self, history: History, horizon: int) -> Prediction:
        forecasts = [member.forecast(history, self.scale, horizon) for member in self.members]
        centre, deviation = self.pool(forecasts)
        weights, invert = self.early_weights, self.scale.transform.invert
        fitted = weighted_mean(np.array([forecast.fitted for forecast in forecasts]), weights)
        impulse = weighted_mean(np.array([forecast.impulse for forecast in forecasts]), weights)
        freedom = min(self.points / POINTS_PER_DEGREE_OF_FREEDOM, MOST_DEGREES_OF_FREEDOM)
        transform = self.scale.transform
        if transform == LOG:  # A wide interval on logs would end absurdly high.
            transform, centre = SQRT, np.sqrt(invert(centre))
            deviation = deviation * centre / 2
        future = Restored(HeavyTailed(centre, deviation, freedom), transform)
        deviations = (invert(fitted + self.sigma) - invert(fitted - self.sigma)) / 2

        def sum_variances() -> Floats:
            return weighted_mean(
                np.array([o.sum_variances(self.points) for o in forecasts]), weights
            )

        return Prediction(invert(fitted), deviations, future, impulse, sum_variances=sum_variances)

    def calibrated(
        self, history: History, forecasts: Sequence[MemberForecast] = ()
    ) -> "Combination":
        forecasts = forecasts or [
            member.forecast(history, self.scale, 0) for member in self.members
        ]
        errors = weighted_mean(np.array([o.errors for o in forecasts]), self.early_weights)
        errors = errors[~np.isnan(errors)]
        recent = np.abs(errors[-max(RECENT_POINTS, 4 * self.late_steps) :])
        sigma = root_mean_square(errors)
        ratio = float(MEAN_TO_DEVIATION * recent.mean() / sigma) if recent.any() else 1.0
        return replace(self, sigma=sigma, recent_ratio=ratio)

    def refit(self, history: History) -> Model:
        members = tuple(member.refit(history, self.scale) for member in self.members)
        return replace(self, members=members, points=history.observations).calibrated(history)

    def describe(self) -> ModelSummary:
        summaries = [member.model.describe() for member in self.members]
        suffix = _SCALE_NAMES[self.scale.transform.name]
        return {
            "type": "auto",
            "name": f"Combination of {len(summaries)} models",
            "coefficients": [],
            "members": [
                {
                    "type": summary["type"],
                    "name": summary["name"] + suffix * member.is_scaled,
                    "weight": member.weight,
                }
                for member, summary in zip(self.members, summaries, strict=True)
            ],
        }
