"""Automatic ARIMA (Hyndman and Khandakar 2008)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.forecasting.arrays import Floats
from app.forecasting.kernels import arima_search as search
from app.forecasting.kernels.criteria import CRITERIA
from app.forecasting.kernels.differencing import (
    bridge_gaps,
    kpss_differences,
    seasonal_strength,
)
from app.forecasting.kernels.linear import regress
from app.forecasting.models.base import NO_REGRESSORS, Fit, History, Likelihood, RegressionSpec
from app.forecasting.models.naive import fit_random_walk
from app.forecasting.models.sarimax import Form, check_form, dropped_warnings, from_estimates
from app.forecasting.results import Candidate, notice

Criterion = Literal["aicc", "aic", "bic", "hqic"]
MaxOrder = Annotated[int, Field(ge=0, le=24)]
Differences = Annotated[int, Field(ge=0, le=2)]

MIN_SEASONAL_STRENGTH = 0.4
LONGEST_ARIMA_SEASON = 53

_VERDICTS = {
    search.ACCEPTED: None,
    search.NEAR_UNIT_ROOT: "It has a root too near the unit circle.",
    search.TOO_FEW_POINTS: "The series is too short for so many coefficients.",
    search.NO_LIKELIHOOD: "Its likelihood could not be computed.",
}


class AutoArimaSpec(RegressionSpec):
    """Chooses the differencing by tests, then searches the orders (Hyndman-Khandakar)."""

    type: Literal["auto_arima"]
    d: Differences | None = Field(default=None, description="Chosen by `test` if omitted.")
    D: Differences | None = Field(default=None, description="Chosen by `seasonal_test` if omitted.")
    max_p: MaxOrder = 5
    max_q: MaxOrder = 5
    max_P: MaxOrder = 2
    max_Q: MaxOrder = 2
    max_d: Differences = 2
    max_D: Differences = 1
    stepwise: bool = Field(default=True, description="False tries all with p+q+P+Q up to 5.")
    information_criterion: Criterion = "aicc"
    test: Literal["kpss", "adf", "pp"] = "kpss"
    seasonal_test: Literal["strength", "ocsb", "ch"] = "strength"
    estimator: Literal["native", "pmdarima"] = "native"

    def fit(self, history: History) -> Fit:
        n = len(history.values)
        season = history.season if history.season <= LONGEST_ARIMA_SEASON else 1
        d, D = self.differencing(history, season)
        cycles = n // season if season > 1 else 0
        limits = (
            min(self.max_p, n // 3, season - 1 if cycles > 2 else n),
            d,
            min(self.max_q, n // 3, season - 1 if cycles > 2 else n),
            min(self.max_P, cycles // 3),
            D,
            min(self.max_Q, cycles // 3),
            season,
        )
        if self.d or self.D:
            check_form(history, Form((0, d, 0, 0, D, 0, season), "n"))
        constants = (int(d + D == 0 and not history.has_zero), int(d + D <= 1))
        table, best, estimates = search.search_orders(
            history.values,
            history.regressors,
            limits,
            constants,
            CRITERIA.index(self.information_criterion),
            self.stepwise,
            history.budget.deadline,
        )
        history.budget.check()

        def form_of(row: Floats) -> Form:
            p, q, P, Q, constant = map(int, row[:5].tolist())
            return Form((p, d, q, P, D, Q, season), "c" if constant else "n")

        def candidates() -> list[Candidate]:
            ranked = sorted(table, key=lambda row: row[search.SCORE])
            return [_candidate(form_of(row), row) for row in ranked]

        if best < 0:
            reason = "The series is too short to compare models, so the last value is the forecast."
            if history.names:
                reason += " The regressors were not used."
            warnings = [notice("too_short", reason)]
            return Fit(fit_random_walk(history.values), warnings, True, candidates)
        model = from_estimates(history, form_of(table[best]), *estimates)
        return Fit(model, dropped_warnings(model, history), False, candidates)

    def differencing(self, history: History, season: int) -> tuple[int, int]:
        """d and D, tested on what the regressors leave unexplained."""
        values = history.values
        if history.regressors is not NO_REGRESSORS:
            n = len(values)
            columns = np.vstack([np.ones(n), history.regressors[:, :n]])
            values = regress(bridge_gaps(values), columns)[1] + 0 * values
        D = self.D if season > 1 else 0
        if D is None:
            is_long_enough = len(values) >= 2 * season and self.max_D > 0
            D = int(is_long_enough and seasonal_strength(values, season) > MIN_SEASONAL_STRENGTH)
        return kpss_differences(values, D, season, self.max_d) if self.d is None else self.d, D


def candidate_of(form: Form, likelihood: Likelihood, rejected: str | None) -> Candidate:
    candidate = likelihood.candidate(form.name, rejected)
    candidate["order"], candidate["seasonal_order"] = form.order[:3], form.seasonal_order
    candidate["trend"] = form.trend
    return candidate


def _candidate(form: Form, row: Floats) -> Candidate:
    height, count = float(row[search.LOG_LIKELIHOOD]), int(row[search.COUNT])
    likelihood = Likelihood(height, np.nan, count, int(row[search.PARAMETERS]))
    return candidate_of(form, likelihood, _VERDICTS[int(row[search.VERDICT])])
