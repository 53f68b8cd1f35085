"""A weighted mean of models, with intervals that allow for being wrong about the model."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.combination import MemberForecasts, error_sizes, pool_members
from app.forecasting.kernels.known import changes_over
from app.forecasting.kernels.linear import weighted_mean
from app.forecasting.models.auto import intervals
from app.forecasting.models.auto.member import Member, Scale, Views, forecast_members
from app.forecasting.models.history import History
from app.forecasting.models.model import Model
from app.forecasting.models.prediction import Prediction
from app.forecasting.results import ModelSummary

_ONE_DEVIATION = np.array([[0.0], [-1.0], [1.0]])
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
    def weights(self) -> Floats:
        """A row for each member, with its early and its late weight."""
        return np.array([(member.weight, member.late_weight) for member in self.members])

    def pool(self, forecasts: MemberForecasts, weights: Floats) -> tuple[Floats, Floats]:
        """The centre, and its deviation."""
        spread = (
            self.backtest_ratio ** TRUST_IN_BACKTEST[self.backtest_ratio > 1]
            * self.recent_ratio**TRUST_IN_RECENT
        )
        stages = self.early_steps, self.late_steps
        centre, deviation = pool_members(
            forecasts, weights, stages, self.points, self.slope, spread
        )
        return centre + self.offset, deviation

    def predict(self, history: History, horizon: int) -> Prediction:
        scale, weights, transform = self.scale, self.weights, self.scale.transform
        forecasts = forecast_members(self.members, scale.views(history), scale, horizon)
        (centre, deviation), early = self.pool(forecasts, weights), weights[:, :1].copy()
        shifts = self.offset + self.sigma * _ONE_DEVIATION
        band = transform.invert(weighted_mean(forecasts.fitted, early) + shifts)
        future, deviation = intervals.distribution(
            history.values, band[0], centre, deviation, self.shape, self.points, transform
        )
        return Prediction(
            band[0],
            (band[2] - band[1]) / 2,
            future,
            weighted_mean(forecasts.impulses, early),
            sum_variances=lambda: intervals.sum_variances(forecasts, early, deviation, self.points),
        )

    def calibrated(self, views: Views, forecasts: MemberForecasts | None = None) -> "Combination":
        """With the size and the shape of its one-step errors on the history."""
        forecasts = forecasts or forecast_members(self.members, views, self.scale, 0)
        errors = weighted_mean(forecasts.errors, self.weights[:, :1].copy())
        sigma, ratio = error_sizes(errors, max(RECENT_POINTS, 4 * self.late_steps))
        offset, shape = intervals.error_shape(errors, self.points, self.scale.transform)
        scaled = views[1]
        slope = changes_over(scaled.values, scaled.season)[1] / scaled.season
        return replace(
            self, sigma=sigma, recent_ratio=ratio, shape=shape, offset=offset, slope=slope
        )

    def refit(self, history: History) -> Model:
        views = self.scale.views(history)
        members = tuple(member.refit(views) for member in self.members)
        return replace(self, members=members, points=history.observations).calibrated(views)

    def describe(self) -> ModelSummary:
        suffix = _SCALE_NAMES[self.scale.transform.name]
        return {
            "type": "auto",
            "name": f"Combination of {len(self.members)} models",
            "coefficients": [],
            "members": [
                {"type": kind, "name": name + suffix * member.is_scaled, "weight": member.weight}
                for member in self.members
                for kind, name in [member.model.title]
            ],
        }
