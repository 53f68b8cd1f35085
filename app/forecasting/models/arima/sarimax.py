"""Regression with seasonal ARIMA errors, of orders that the caller gives."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import LimitExceeded
from app.forecasting.arrays import Flags, Floats, Number
from app.forecasting.kernels import arima, arima_forecast
from app.forecasting.kernels.differencing import integration_weights
from app.forecasting.models.arima.libraries import LibraryFit, fit_with_statsmodels
from app.forecasting.models.arima.search_sample import MOST_BRIDGED, bridged, latest
from app.forecasting.models.history import History, dropped_warnings, require_values
from app.forecasting.models.linear import Filtered, LinearModel
from app.forecasting.models.model import Fit, LagPolynomials, coefficient_table
from app.forecasting.models.side_process import run_aside
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.results import ModelSummary, Notice
from app.settings import Limits

Trend = Literal["n", "c", "t", "ct"]
COLD_START = np.zeros(0)
MAX_DIFFERENCES = 4
LARGEST_JACOBIAN = 50_000_000  # The optimiser holds about 9 bytes for each entry.
LONG_LAG = 100  # From here, even a series that is mostly gaps gets its start from a stand-in.
MOST_STARTS = 7
STARTS_BUDGET = 100_000  # Points, summed over the starts.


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

    @property
    def longest_lag(self) -> int:
        p, _, q, P, D, Q, season = self.order
        return max(p + P * season, q + Q * season, D * season)

    def check_size(self, limits: Limits) -> None:
        subject = f"In {self.name}, the longest lag"
        limits.enforce("max_arma_lag", self.longest_lag, subject, "model")


@dataclass(frozen=True, kw_only=True)
class Arima(LinearModel):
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

    @property
    def parameters(self) -> int:
        return len(self.coefficients) - len(self.dropped) + 1

    @property
    def start(self) -> Floats:
        """For a climb that goes on from these estimates."""
        return np.concatenate(self.partials())

    @property
    def title(self) -> tuple[str, str]:
        return "sarimax", self.form.name

    def filter(self, history: History, horizon: int) -> Filtered:
        paths = arima_forecast.predict(
            history.values,
            history.regressors,
            self.order,
            self.form.terms,
            self.coefficients,
            horizon,
            history.budget.deadline,
        )
        return *paths, self.sigma

    def refit(self, history: History) -> "Arima":
        # The unit circle often holds a small peak, which new data would never move a climb from.
        is_on_edge = np.abs(self.start).max(initial=0) > 0.99
        return _climb(history, self.form, self.start, 2 if is_on_edge else 1)

    def warnings(self, history: History) -> list[Notice]:
        return dropped_warnings(
            history, self.dropped, len(self.coefficients) - len(self.regressors)
        )

    def describe(self) -> ModelSummary:
        form, (kind, name) = self.form, self.title
        names = form.coefficient_names + list(self.regressors)
        table = coefficient_table(names, self.coefficients.tolist(), self.std_errors.tolist())
        return {
            "type": kind,
            "name": name,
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
        _, d, _, _, D, _, season = self.order
        differences = np.append(1, -integration_weights(d, D, season)[1:])
        return LagPolynomials(*polynomials, self.form.arma_size, differences)

    def _parts(self) -> list[Floats]:
        p, _, q, P, _, Q, _ = self.order
        ends = (0, p, p + q, p + q + P, p + q + P + Q)
        return [self.coefficients[first:end] for first, end in pairwise(ends)]

    def partials(self) -> list[Floats]:
        ar, ma, seasonal_ar, seasonal_ma = self._parts()
        parts = (ar, -ma, seasonal_ar, -seasonal_ma)
        return [arima.partial_autocorrelations(part) for part in parts]


def from_estimate(history: History, form: Form, found: arima.Estimate) -> Arima:
    history.budget.check()
    return Arima(
        order=form.order,
        trend=form.trend,
        regressors=history.names,
        coefficients=found.coefficients,
        std_errors=found.std_errors,
        dropped=tuple(form.arma_size + i for i, used in enumerate(found.kept.tolist()) if not used),
        sigma=found.sigma,
    )


def check_form(history: History, form: Form) -> None:
    form.check_size(history.budget.limits)
    needed = form.reach + form.arma_size + sum(form.terms) + len(history.names)
    if (size := (needed - form.reach) * len(history.values)) > LARGEST_JACOBIAN:
        raise LimitExceeded(
            f"The coefficients of {form.name} times the points are {size:,}, over the limit of "
            f"{LARGEST_JACOBIAN:,}. Use lower orders, fewer regressors or a shorter history."
        )
    require_values(history, needed + (needed > form.reach), form.name)


def estimate(history: History, form: Form, starts: int = MOST_STARTS) -> Arima:
    """Exact maximum likelihood. The more coefficients, the more peaks, and so the more starts."""
    p, _, q, P, _, Q, season = form.order
    starts = min(starts, MOST_STARTS if (p and q) or (P and Q) else 3 if q + Q else 1)
    share = 1.0 if form.longest_lag >= LONG_LAG else MOST_BRIDGED
    if (search_sample := bridged(history, season, share)) is not history:
        return _climb(history, form, estimate(search_sample, form, starts).start, 1)
    if (search_sample := latest(history, season)) is not history:
        pilot = _climb(search_sample, form, COLD_START, starts)
        if _are_alike(pilot, model := _climb(history, form, pilot.start, 1)):
            return model
    return _climb(history, form, COLD_START, min(starts, STARTS_BUDGET // len(history.values) + 1))


def _are_alike(pilot: Arima, model: Arima) -> bool:
    """If not, the latest points are unlike the rest, and may have led to a lesser peak."""
    moves = np.abs(pilot.coefficients - model.coefficients)[: model.form.arma_size]
    return bool(
        moves.max(initial=0) < 0.2 and 0.8 * model.sigma <= pilot.sigma <= model.sigma / 0.8
    )


def _climb(history: History, form: Form, start: Floats, starts: int) -> Arima:
    estimates = arima.estimate(
        history.values,
        history.regressors,
        form.order,
        form.terms,
        start,
        starts,
        history.budget.deadline,
    )
    return from_estimate(history, form, estimates)


def from_library(history: History, form: Form, found: LibraryFit, kept: Flags) -> Arima:
    """A library's estimates, for the terms and regressors that it was given, as our model."""
    given = np.concatenate([np.ones(form.arma_size, bool), kept])
    coefficients, errors = np.zeros(len(given)), np.full(len(given), np.nan)
    coefficients[given], errors[given] = found.coefficients, found.std_errors
    return from_estimate(history, form, arima.Estimate(coefficients, errors, found.sigma, kept))


def usable_columns(history: History, form: Form) -> tuple[Floats, Flags]:
    """The trend terms and regressors that the data can tell apart, and which those are."""
    return arima.usable_columns(
        history.values, history.regressors, form.order, form.terms, history.budget.deadline
    )


Order = Annotated[int, Field(ge=0, le=1_000_000)]
Differences = Annotated[int, Field(ge=0, le=MAX_DIFFERENCES)]


class SarimaxSpec(RegressionSpec):
    """Seasonal ARIMA of the given orders, with regressors, by exact maximum likelihood."""

    label = "SARIMAX"
    threaded_from = 0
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

    @property
    def form(self) -> Form:
        is_differenced = self.order[1] or self.seasonal_order[1]
        trend: Trend = self.trend or ("n" if is_differenced else "c")
        return Form(self.order + self.seasonal_order, trend)

    def check_size(self, limits: Limits) -> None:
        self.form.check_size(limits)

    def fit(self, history: History) -> Fit:
        form = self.form
        check_form(history, form)
        if self.estimator == "native":
            model = estimate(history, form)
        else:
            columns, kept = usable_columns(history, form)
            arguments = (history.values, columns[kept], form.order)
            found = run_aside(history.budget, fit_with_statsmodels, *arguments)
            model = from_library(history, form, found, kept)
        return Fit(model)
