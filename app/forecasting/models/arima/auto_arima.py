"""Automatic ARIMA (Hyndman and Khandakar 2008)."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.kernels import arima_search as search
from app.forecasting.kernels.criteria import CRITERIA
from app.forecasting.kernels.differencing import (
    bridge_gaps,
    kpss_differences,
    seasonal_strength,
)
from app.forecasting.kernels.linear import regress
from app.forecasting.models.arima.libraries import count_differences, search_with_pmdarima
from app.forecasting.models.arima.sarimax import (
    Form,
    check_form,
    from_estimate,
    from_library,
    usable_columns,
)
from app.forecasting.models.arima.search_sample import bridged, latest
from app.forecasting.models.history import History
from app.forecasting.models.linear import LinearModel, with_sigma
from app.forecasting.models.model import Fit
from app.forecasting.models.naive import fit_random_walk
from app.forecasting.models.prediction import Likelihood
from app.forecasting.models.side_process import run_aside
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.models.wrappers.local_clock import fit_on_local_clock
from app.forecasting.models.wrappers.seasonally_adjusted import deseason
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import Candidate, notice

Criterion = Literal["aicc", "aic", "bic", "hqic"]
MaxOrder = Annotated[int, Field(ge=0, le=24)]
Differences = Annotated[int, Field(ge=0, le=2)]

MIN_SEASONAL_STRENGTH = 0.45
LONGEST_ARIMA_SEASON = 53

_PMDARIMA_OPTIONS = (
    *("d", "D", "max_p", "max_q", "max_P", "max_Q", "max_d", "max_D"),
    *("stepwise", "information_criterion", "test"),
)
_VERDICTS = {
    search.ACCEPTED: None,
    search.NEAR_UNIT_ROOT: "It has a root too near the unit circle.",
    search.TOO_FEW_POINTS: "The series is too short for so many coefficients.",
    search.NO_LIKELIHOOD: "Its likelihood could not be computed.",
}


class AutoArimaSpec(RegressionSpec):
    """Chooses the differencing by tests, then searches the orders (Hyndman-Khandakar)."""

    label = "Auto-ARIMA"
    threaded_from = 0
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
        # pmdarima gives a constant series a model without a mean, which forecasts zero.
        if self.estimator == "pmdarima" and np.nanmin(history.values) < np.nanmax(history.values):
            return self._search_with_pmdarima(history)
        return fit_on_local_clock(history, self._fit)

    def _fit(self, history: History) -> Fit:
        season, longer = history.season, usable_seasons(history.seasons, history.values)
        is_short = season <= LONGEST_ARIMA_SEASON and history.seasons[:1] == (season,)
        season = season if is_short or self.D else 1
        if longer in ((), (season,)) or (self.D and len(longer) == 1):
            return self.search(history, season)
        fits: list[Fit] = []

        def search_rest(rest: History) -> LinearModel:
            fits.append(self.search(rest, season))
            return cast(LinearModel, fits[-1].model)

        effects = search_rest(history).regressor_effects() if history.names else {}
        model = deseason(history, longer, effects=effects).fit(search_rest)
        lengths = " and ".join(f"{length:g}" for length in longer)
        message = f"Fourier terms carry the seasons of {lengths} steps, which ARIMA alone cannot."
        warnings = [*fits[-1].warnings, notice("fourier_seasons", message)]
        return replace(fits[-1], model=model, warnings=warnings)

    def search(self, history: History, season: int, *, is_exact: bool = True) -> Fit:
        """The best ARIMA with this one season, which is 1 for none.

        Unless `is_exact`, the orders are chosen by approximate likelihoods, and a long series keeps
        the coefficients found on its search sample.
        """
        recent = latest(history, season)
        n, (d, D) = recent.observations, self.differencing(recent, season)
        cycles = n // season if season > 1 else 0
        seasonal_room = min(cycles // 3, history.budget.limits.max_arma_lag // season)
        limits = (
            min(self.max_p, n // 3, season - 1 if cycles > 2 else n),
            d,
            min(self.max_q, n // 3, season - 1 if cycles > 2 else n),
            min(self.max_P, seasonal_room),
            D,
            min(self.max_Q, seasonal_room),
            season,
        )
        if self.d or self.D:
            check_form(history, Form((0, d, 0, 0, D, 0, season), "n"))
        constants = (int(d + D == 0 and not history.has_zero), int(d + D <= 1))
        searched = bridged(recent, season)
        table, best, estimates = search.search_orders(
            searched.values,
            searched.regressors,
            limits,
            constants,
            CRITERIA.index(self.information_criterion),
            self.stepwise,
            not is_exact,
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
        model = from_estimate(searched, form_of(table[best]), estimates)
        if searched is not history:
            model = (
                model.refit(history)
                if is_exact
                else with_sigma(replace(model, sigma=np.nan), history)
            )
        return Fit(model, [], False, candidates)

    def differencing(self, history: History, season: int) -> tuple[int, int]:
        """d and D, tested on what the regressors leave unexplained."""
        values, budget = history.values, history.budget
        if history.names:
            columns = np.vstack([np.ones(len(values)), history.regressors[:, : len(values)]])
            values = regress(bridge_gaps(values), columns)[1] + 0 * values

        def by_library(series: Floats, test: str, most: int) -> int | None:
            """None for our own tests, which also decide where the library's cannot be computed."""
            if test not in ("kpss", "strength") and most:
                with suppress(InvalidInput):
                    return run_aside(
                        budget, count_differences, bridge_gaps(series), test, season, most
                    )
            return None

        d, D = self.d, self.D if season > 1 else 0
        if D is None and (len(values) < 2 * season or self.max_D == 0):
            D = 0
        if D is None and (D := by_library(values, self.seasonal_test, self.max_D)) is None:
            D = int(seasonal_strength(values, season) > MIN_SEASONAL_STRENGTH)
        rest = values
        for _ in range(D):
            rest = rest[season:] - rest[:-season]
        if d is None and (d := by_library(rest, self.test, self.max_d)) is None:
            d = kpss_differences(values, D, season, self.max_d)
        return d, D

    def _search_with_pmdarima(self, history: History) -> Fit:
        if history.observations < len(history.values):
            raise InvalidInput(
                "pmdarima cannot fit a series with gaps. Use the native estimator.",
                code="estimator_failed",
            )
        options = self.model_dump(include=set(_PMDARIMA_OPTIONS)) | {"m": history.season}
        # pmdarima has no test by seasonal strength, so its own default stands in.
        options["seasonal_test"] = self.seasonal_test.replace("strength", "ocsb")
        columns, kept = usable_columns(history, Form((0, 0, 0, 0, 0, 0, 0), "c"))
        columns, kept = columns[1:][kept[1:]], kept[1:]
        fits = run_aside(history.budget, search_with_pmdarima, history.values, columns, options)
        forms = [Form(found.order, "c" if found.has_constant else "n") for found in fits]
        kept = np.concatenate([np.ones(int(fits[0].has_constant), bool), kept])
        model = from_library(history, forms[0], fits[0], kept)
        candidates = [
            candidate_of(
                form,
                Likelihood(
                    fit.log_likelihood, fit.sigma, fit.observations, len(fit.coefficients) + 1
                ),
                None,
            )
            for form, fit in zip(forms, fits, strict=True)
        ]
        return Fit(model, [], False, lambda: candidates)


def candidate_of(form: Form, likelihood: Likelihood, rejected: str | None) -> Candidate:
    candidate = likelihood.candidate(form.name, rejected)
    candidate["order"], candidate["seasonal_order"] = form.order[:3], form.seasonal_order
    candidate["trend"] = form.trend
    return candidate


def _candidate(form: Form, row: Floats) -> Candidate:
    height, count = float(row[search.LOG_LIKELIHOOD]), int(row[search.COUNT])
    likelihood = Likelihood(height, np.nan, count, int(row[search.PARAMETERS]))
    return candidate_of(form, likelihood, _VERDICTS[int(row[search.VERDICT])])
