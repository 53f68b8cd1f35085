"""Regression with seasonal ARIMA errors, of orders that the caller gives."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats, Number
from app.forecasting.distributions import Normal
from app.forecasting.kernels import arima
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.models.base import (
    Fit,
    History,
    LagPolynomials,
    Likelihood,
    Model,
    Prediction,
    RegressionSpec,
    coefficient_table,
)
from app.forecasting.results import ModelSummary, Notice, notice

Trend = Literal["n", "c", "t", "ct"]
COLD_START = np.zeros(0)
MAX_DIFFERENCES = 4


class Form(NamedTuple):
    """An ARIMA model without its coefficients."""

    order: tuple[int, int, int, int, int, int, int]  # p, d, q, P, D, Q and the season.
    trend: Trend

    @property
    def terms(self) -> tuple[bool, bool]:
        return "c" in self.trend, "t" in self.trend

    @property
    def arma_size(self) -> int:
        p, _, q, P, _, Q, _ = self.order
        return p + q + P + Q

    @property
    def reach(self) -> int:
        """How many points differencing uses up."""
        return self.order[1] + self.order[4] * self.order[6]

    @property
    def seasonal_order(self) -> tuple[int, ...]:
        return self.order[3:] if any(self.order[3:6]) else (0, 0, 0, 0)

    @property
    def term_names(self) -> list[str]:
        names = ("drift" if self.reach else "mean", "trend")
        return [name for name, is_present in zip(names, self.terms, strict=True) if is_present]

    @property
    def name(self) -> str:
        p, d, q, P, D, Q, season = self.order
        name = f"ARIMA({p},{d},{q})" + (f"({P},{D},{Q})[{season}]" if P or D or Q else "")
        return name if self.trend == "n" else f"{name} with {' and '.join(self.term_names)}"

    @property
    def coefficient_names(self) -> list[str]:
        p, _, q, P, _, Q, season = self.order
        parts = (("ar", p, 1), ("ma", q, 1), ("ar.S", P, season), ("ma.S", Q, season))
        lags = [f"{part}.L{i * step}" for part, size, step in parts for i in range(1, size + 1)]
        return lags + self.term_names


@dataclass(frozen=True, kw_only=True)
class Arima(Model):
    kind: str = "arima"
    order: tuple[int, int, int, int, int, int, int]
    trend: Trend
    regressors: tuple[str, ...]
    coefficients: Floats  # ARMA, trend terms, regressors.
    std_errors: Floats
    dropped: tuple[int, ...]  # The coefficients held at zero, since the data cannot tell them.
    sigma: Number

    @property
    def form(self) -> Form:
        return Form(self.order, self.trend)

    def predict(self, history: History, horizon: int) -> Prediction:
        values, n = history.values, len(history.values)
        expected, variances, impulse = arima.predict(
            values,
            history.regressors,
            self.order,
            self.form.terms,
            self.coefficients,
            horizon,
            history.budget.deadline,
        )
        height, sigma, count = gaussian_fit(values, expected, variances, self.sigma)
        parameters = len(self.coefficients) - len(self.dropped) + 1
        # With no observation to spare, a perfect fit says nothing about the variance.
        sigma = sigma if count >= parameters else np.nan
        deviations = sigma * np.sqrt(variances)
        return Prediction(
            expected[:n],
            deviations[:n],
            Normal(expected[n:], deviations[n:]),
            impulse,
            Likelihood(height, sigma, count, parameters),
        )

    def refit(self, history: History) -> Model:
        return estimate(history, self.form, start=self._partials(), starts=1)

    def describe(self) -> ModelSummary:
        form = self.form
        names = form.coefficient_names + list(self.regressors)
        table = coefficient_table(names, self.coefficients.tolist(), self.std_errors.tolist())
        return {
            "type": "sarimax",
            "name": form.name,
            "order": self.order[:3],
            "seasonal_order": form.seasonal_order,
            "trend": self.trend,
            "coefficients": [row for i, row in enumerate(table) if i not in self.dropped],
        }

    def regressor_effects(self) -> dict[str, float]:
        effects = self.coefficients[len(self.coefficients) - len(self.regressors) :]
        return dict(zip(self.regressors, effects.tolist(), strict=True))

    def lag_polynomials(self) -> LagPolynomials:
        ar, ma, seasonal_ar, seasonal_ma = self._parts()

        def product(regular: Floats, seasonal: Floats) -> Floats:
            spaced = np.zeros(len(seasonal) * self.order[6] + 1)
            spaced[:: max(self.order[6], 1)] = [1, *seasonal]
            return np.convolve([1.0, *regular], spaced)

        polynomials = product(-ar, -seasonal_ar), product(ma, seasonal_ma)
        return LagPolynomials(*polynomials, self.form.arma_size)

    def _parts(self) -> list[Floats]:
        p, _, q, P, _, Q, _ = self.order
        return np.split(self.coefficients[: p + q + P + Q], [p, p + q, p + q + P])

    def _partials(self) -> Floats:
        ar, ma, seasonal_ar, seasonal_ma = self._parts()
        parts = (ar, -ma, seasonal_ar, -seasonal_ma)
        return np.concatenate([arima.partial_autocorrelations(part) for part in parts])


def from_estimates(
    history: History, form: Form, coefficients: Floats, std_errors: Floats, kept: Flags
) -> Arima:
    """The model with these coefficients, and the noise variance that suits them best."""
    model = Arima(
        order=form.order,
        trend=form.trend,
        regressors=history.names,
        coefficients=coefficients,
        std_errors=std_errors,
        dropped=tuple(form.arma_size + i for i, used in enumerate(kept.tolist()) if not used),
        sigma=np.nan,
    )
    sigma = model.predict(history, 0).likelihood.sigma
    history.budget.check()
    return replace(model, sigma=sigma)


def check_form(history: History, form: Form) -> None:
    p, _, q, P, _, Q, season = form.order
    longest = max(p + P * season, q + Q * season, form.reach - MAX_DIFFERENCES)
    history.budget.limits.enforce("max_arma_lag", longest, f"The longest lag of {form.name}")
    needed = form.reach + form.arma_size + sum(form.terms) + len(history.names)
    needed += needed > form.reach or form.reach == 0
    if (count := int(np.count_nonzero(~np.isnan(history.values)))) < needed:
        raise InvalidInput(
            f"{form.name} needs at least {needed} values, but the series has {count}. "
            "Use lower orders or fewer regressors, or an automatic type.",
            code="too_short",
        )


def estimate(
    history: History, form: Form, *, start: Floats = COLD_START, starts: int | None = None
) -> Arima:
    """Exact maximum likelihood. The more coefficients, the more peaks, and so the more starts."""
    check_form(history, form)
    if starts is None:
        p, _, q, P, _, Q, _ = form.order
        is_mixed = (p and q) or (P and Q)
        starts = 7 if is_mixed else 3 if q + Q else 1
        starts = (
            min(starts, 3 if len(history.values) < 50_000 else 1)
            if len(history.values) > 5_000
            else starts
        )
    estimates = arima.estimate(
        history.values,
        history.regressors,
        form.order,
        form.terms,
        start,
        starts,
        history.budget.deadline,
    )
    return from_estimates(history, form, *estimates)


def dropped_warnings(model: Arima, history: History) -> list[Notice]:
    first = len(model.coefficients) - len(model.regressors)
    return [regressor_dropped(history, index - first) for index in model.dropped if index >= first]


def regressor_dropped(history: History, index: int) -> Notice:
    is_constant = np.ptp(history.regressors[index, : len(history.values)]) == 0
    reason = "is constant" if is_constant else "repeats what the model's other terms say"
    return notice("regressor_dropped", f"{history.names[index]!r} {reason}, so it was left out.")


Order = Annotated[int, Field(ge=0, le=1_000_000)]
Differences = Annotated[int, Field(ge=0, le=MAX_DIFFERENCES)]


class SarimaxSpec(RegressionSpec):
    """Seasonal ARIMA of the given orders, with regressors, by exact maximum likelihood."""

    type: Literal["sarimax"]
    order: tuple[Order, Differences, Order] = Field(default=(1, 0, 0), description="[p, d, q]")
    seasonal_order: tuple[Order, Differences, Order, Order] = Field(
        default=(0, 0, 0, 0), description="[P, D, Q, s]"
    )
    trend: Trend | None = Field(
        default=None,
        description="Terms of the differenced series, so `c` with d=1 is drift. "
        "By default `c` if the series is not differenced, else `n`.",
    )
    estimator: Literal["native", "statsmodels"] = "native"

    @model_validator(mode="after")
    def _season_suits_the_orders(self) -> Self:
        if any(self.seasonal_order[:3]) and self.seasonal_order[3] < 2:
            raise ValueError(
                f"seasonal_order needs a season of at least 2 steps, but got "
                f"{self.seasonal_order[3]}; a monthly example is [0, 1, 1, 12]"
            )
        return self

    def fit(self, history: History) -> Fit:
        is_differenced = self.order[1] or self.seasonal_order[1]
        form = Form(
            self.order + self.seasonal_order, self.trend or ("n" if is_differenced else "c")
        )
        model = estimate(history, form)
        return Fit(model, dropped_warnings(model, history))
