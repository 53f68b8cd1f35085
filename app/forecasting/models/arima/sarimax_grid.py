"""Every combination of the given ARIMA orders, ranked."""

import math
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.forecasting.kernels.arima import MAX_PARTIAL
from app.forecasting.kernels.criteria import CRITERIA, criteria, gaussian_fit
from app.forecasting.models.arima.auto_arima import Criterion, candidate_of
from app.forecasting.models.arima.sarimax import (
    Arima,
    Differences,
    Form,
    Order,
    Trend,
    check_form,
    estimate,
)
from app.forecasting.models.history import History
from app.forecasting.models.model import Fit
from app.forecasting.models.prediction import Likelihood
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.results import Candidate
from app.forecasting.statistics.residual_tests import residual_p_values
from app.settings import Limits

Orders = Annotated[list[Order], Field(min_length=1)]
DifferencesList = Annotated[list[Differences], Field(min_length=1)]


class _Trial(NamedTuple):
    score: float
    form: Form
    model: Arima | None = None
    likelihood: Likelihood = Likelihood()
    rejected: str | None = None


class SarimaxGridSpec(RegressionSpec):
    """Fits every combination, and ranks all by their likelihood of the same points."""

    label = "SARIMAX grid"
    threaded_from = 0
    type: Literal["sarimax_grid"]
    p: Orders = [0, 1, 2]
    d: DifferencesList = [0, 1]
    q: Orders = [0, 1, 2]
    P: Orders | None = Field(default=None, description="By default [0, 1] if there is a season.")
    D: DifferencesList | None = Field(default=None, description="As for P.")
    Q: Orders | None = Field(default=None, description="As for P.")
    trend: Annotated[list[Trend], Field(min_length=1)] | Trend | None = Field(
        default=None, description="By default `c` where nothing is differenced, else `n`."
    )
    information_criterion: Criterion = "aicc"

    def fit(self, history: History) -> Fit:
        forms = self._forms(history)
        # Each differencing uses up other points, and likelihoods of other points do not compare.
        first = int(np.argmax(~np.isnan(history.values)))
        reaches = [form.reach for form in forms if form.reach < history.observations - 2]
        start = first + max(reaches, default=0)
        trials = sorted((self._try(history, form, start) for form in forms), key=lambda t: t.score)
        if (best := trials[0].model) is None or trials[0].score == np.inf:
            raise InvalidInput(
                f"No model of the grid could be ranked. {trials[0].rejected}", code="fit_failed"
            )
        return Fit(
            best,
            [],
            candidates=lambda: [_candidate(history, trial) for trial in trials],
        )

    def check_size(self, limits: Limits) -> None:
        self._axes(1, limits)

    def _axes(self, season: int, limits: Limits) -> list[list[Any]]:
        """The distinct values of p, d, q, P, D, Q and the trend."""
        seasonal = [orders or [0, 1][:season] for orders in (self.P, self.D, self.Q)]
        axes: list[list[Any]] = [sorted(set(a)) for a in (self.p, self.d, self.q, *seasonal)]
        axes.append(sorted(set(self.trend)) if isinstance(self.trend, list) else [self.trend])
        count = math.prod(map(len, axes))
        limits.enforce("max_grid_candidates", count, "The number of candidates", "model")
        return axes

    def _forms(self, history: History) -> list[Form]:
        season, axes = history.season, self._axes(history.season, history.budget.limits)
        if season < 2 and any(map(any, axes[3:6])):
            raise InvalidInput(
                "Seasonal orders need a season, and none was found. Give season_length.",
                code="no_season",
            )
        return [
            Form((p, d, q, P, D, Q, season), trend or ("n" if d or D else "c"))
            for p, d, q, P, D, Q, trend in product(*axes)
        ]

    def _try(self, history: History, form: Form, start: int) -> _Trial:
        try:
            check_form(history, form)
        except InvalidInput as error:
            return _Trial(np.inf, form, rejected=error.message)
        model = estimate(history, form, starts=2)
        expected, variances, *_ = model.filter(history, 0)
        shared = history.values[start:], expected[start:], variances[start:]
        height, sigma, count = gaussian_fit(*shared, np.nan)
        likelihood = Likelihood(height, sigma, count, model.parameters)
        scores = criteria(height, model.parameters, count)
        if sigma == 0:  # Of exact fits, the one with the fewest parameters wins.
            return _Trial(-1e300 / model.parameters, form, model, likelihood)
        if not np.isfinite(scores[1]):
            return _Trial(np.inf, form, model, likelihood, "The series is too short for it.")
        return _Trial(scores[CRITERIA.index(self.information_criterion)], form, model, likelihood)


def _candidate(history: History, trial: _Trial) -> Candidate:
    candidate = candidate_of(trial.form, trial.likelihood, trial.rejected)
    if model := trial.model:
        expected, variances, *_ = model.filter(history, 0)
        (
            candidate["ljung_box_p_value"],
            candidate["jarque_bera_p_value"],
            candidate["heteroskedasticity_p_value"],
        ) = residual_p_values(
            (history.values - expected) / np.sqrt(variances),
            season=history.season,
            arma_parameters=trial.form.arma_size,
        )
        # The estimates cannot leave the admissible region, so a unit root shows as its edge.
        ar, ma, seasonal_ar, seasonal_ma = (
            max(map(abs, part.tolist()), default=0) < MAX_PARTIAL - 1e-3
            for part in model.partials()
        )
        candidate["stationary"], candidate["invertible"] = ar and seasonal_ar, ma and seasonal_ma
    return candidate
