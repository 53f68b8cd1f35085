"""A weighted mean of models, with intervals that allow for being wrong about the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.linear import root_mean_square, weighted_mean
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.auto import intervals
from app.forecasting.models.auto.member import Member, MemberForecast, Scale
from app.forecasting.models.history import History
from app.forecasting.models.model import Model
from app.forecasting.models.prediction import Prediction
from app.forecasting.results import ModelSummary

_SCALE_NAMES = {"none": "", "log": " on logs", "sqrt": " on square roots"}

# A few errors are weak evidence, so each ratio counts only by this power. Set on M3 and M4.
TRUST_IN_BACKTEST, TRUST_IN_RECENT = (0.5, 0.6), 0.3  # A hold-out counts more when it warns.
RECENT_POINTS = 16


@dataclass(frozen=True, kw_only=True)
class Combination(Model):
    kind: str = "combination"
    scale: Scale
    members: tuple[Member, ...]
    early_steps: int = 1  # Up to here the members' `weight` holds,
    late_steps: int = 2  # and from here their `late_weight`.
    points: int  # How many the estimates rest on.
    backtest_ratio: float = 1.0  # The series' own hold-out errors over those that were expected.
    recent_ratio: float = 1.0  # Its latest one-step errors over all of them.
    sigma: float = 0.0
    shape: Floats | None = None  # Of the errors. Without it, they follow Student's t.
    offset: float = 0.0  # Their median, which skewed data puts below zero.
    slope: float = 0.0  # The mean change in a step, which may not go on.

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
        weights = self.weights(centres.shape[1])
        centre = weighted_mean(centres, weights)
        noise = weighted_mean(intervals.checked_variances(forecasts, self.points), weights)
        disagreement = weighted_mean((centres - centre) ** 2, weights)
        variances = intervals.with_doubt(noise + disagreement, self.slope, self.points)
        spread = (
            self.backtest_ratio ** TRUST_IN_BACKTEST[self.backtest_ratio > 1]
            * self.recent_ratio**TRUST_IN_RECENT
        )
        return centre + self.offset, spread * np.sqrt(variances)

    def predict(self, history: History, horizon: int) -> Prediction:
        forecasts = [member.forecast(history, self.scale, horizon) for member in self.members]
        (centre, deviation), weights = self.pool(forecasts), self.early_weights
        transform, invert = self.scale.transform, self.scale.transform.invert
        fitted = weighted_mean(np.array([one.fitted for one in forecasts]), weights) + self.offset
        one_step = invert(fitted)
        deviation = intervals.within_reason(
            history.values, centre, deviation, self.points, transform
        )
        mean = intervals.mean_forecast(history.values, one_step, invert(centre), transform)
        return Prediction(
            one_step,
            (invert(fitted + self.sigma) - invert(fitted - self.sigma)) / 2,
            intervals.distribution(centre, deviation, mean, self.shape, self.points, transform),
            weighted_mean(np.array([one.impulse for one in forecasts]), weights),
            sum_variances=lambda: intervals.sum_variances(
                forecasts, weights, deviation, self.points
            ),
        )

    def calibrated(
        self, history: History, forecasts: Sequence[MemberForecast] = ()
    ) -> "Combination":
        """With the size and the shape of its one-step errors on `history`."""
        forecasts = forecasts or [one.forecast(history, self.scale, 0) for one in self.members]
        errors = weighted_mean(np.array([one.errors for one in forecasts]), self.early_weights)
        errors = errors[~np.isnan(errors)]
        recent = np.abs(errors[-max(RECENT_POINTS, 4 * self.late_steps) :])
        sigma = root_mean_square(errors)
        ratio = float(MEAN_TO_DEVIATION * recent.mean() / sigma) if recent.any() else 1.0
        offset, shape = intervals.error_shape(errors, self.points, self.scale.transform)
        past, lag = self.scale.apply(history.values), history.season
        changes = past[lag:] - past[:-lag]
        changes = changes[~np.isnan(changes)]
        slope = float(changes.sum()) / max(len(changes) * lag, 1)
        return replace(
            self, sigma=sigma, recent_ratio=ratio, shape=shape, offset=offset, slope=slope
        )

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
