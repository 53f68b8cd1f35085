"""Autoregression by conditional least squares, with a trend, seasonal dummies and regressors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels.autoregression import autoregress
from app.forecasting.kernels.linear import regress, root_mean_square
from app.forecasting.models.arima.sarimax import Trend
from app.forecasting.models.history import History, dropped_warnings
from app.forecasting.models.linear import Filtered, LinearModel, with_sigma
from app.forecasting.models.model import Fit, LagPolynomials, coefficient_table
from app.forecasting.models.prediction import Likelihood
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.results import Candidate, ModelSummary, Notice
from app.forecasting.statistics.least_squares import CHUNK_NUMBERS, triangulate
from app.forecasting.statistics.residual_tests import roots_of

MOST_LAGS_SEARCHED = 60


class Terms(NamedTuple):
    """What the equation holds besides lags. As is usual for this model, t counts from 1."""

    trend: Trend
    season: int  # 1 for no dummies.
    regressors: tuple[str, ...]

    @property
    def dummies(self) -> range:
        """With an intercept, the first position of the season has no dummy."""
        return range("c" in self.trend, self.season) if self.season > 1 else range(0)

    @property
    def names(self) -> list[str]:
        names = [name for code, name in (("c", "intercept"), ("t", "trend")) if code in self.trend]
        return names + [f"season.{i + 1}" for i in self.dummies] + list(self.regressors)

    def rows(self, history: History, first: int, end: int) -> Floats:
        time = np.arange(first, end)[:, np.newaxis]
        parts = [(time + 1.0) ** power for power, code in enumerate("ct") if code in self.trend]
        regressors = history.regressors[:, first:end].T.reshape(end - first, len(self.regressors))
        return np.hstack([*parts, time % self.season == np.array(self.dummies), regressors])

    def effect(self, history: History, weights: Floats, length: int) -> Floats:
        step = CHUNK_NUMBERS // max(len(weights), 1)
        spans = [(first, min(first + step, length)) for first in range(0, length, step)]
        return np.concatenate([self.rows(history, *span) @ weights for span in spans])


@dataclass(frozen=True, kw_only=True)
class Autoregression(LinearModel):
    kind: str = "autoreg"
    trend: Trend
    season: int
    regressors: tuple[str, ...]
    lags: tuple[int, ...]
    coefficients: Floats  # The terms, then the lags.
    std_errors: Floats
    dropped: tuple[int, ...]
    sigma: Number
    is_selected: bool = False  # Whether we chose the lags, and so may change them.

    @property
    def terms(self) -> Terms:
        return Terms(self.trend, self.season, self.regressors)

    @property
    def parameters(self) -> int:
        return len(self.coefficients) - len(self.dropped) + 1

    @property
    def title(self) -> tuple[str, str]:
        return "autoreg", _name(self.lags)

    def filter(self, history: History, horizon: int) -> Filtered:
        of_terms, of_lags = np.split(self.coefficients, [len(self.terms.names)])
        effect = self.terms.effect(history, of_terms, len(history.values) + horizon)
        paths = autoregress(history.values, np.array(self.lags, np.int64), of_lags, effect)
        return *paths, self.sigma

    def refit(self, history: History) -> "Autoregression":
        return _fit_lags(history, self.terms, self.lags, is_selected=self.is_selected)

    def describe(self) -> ModelSummary:
        names = self.terms.names + [f"ar.L{lag}" for lag in self.lags]
        table = coefficient_table(names, self.coefficients.tolist(), self.std_errors.tolist())
        kind, name = self.title
        return {
            "type": kind,
            "name": name,
            "lags": self.lags,
            "trend": self.trend,
            "coefficients": [row for i, row in enumerate(table) if i not in self.dropped],
            "roots": roots_of(self.lag_polynomials().ar),
        }

    def regressor_effects(self) -> dict[str, float]:
        first = len(self.terms.names) - len(self.regressors)
        return dict(zip(self.regressors, self.coefficients[first:].tolist(), strict=False))

    def warnings(self, history: History) -> list[Notice]:
        return dropped_warnings(history, self.dropped, len(self.terms.names) - len(self.regressors))

    def lag_polynomials(self) -> LagPolynomials:
        ar = np.zeros(max(self.lags, default=0) + 1)
        ar[[0, *self.lags]] = [1, *-self.coefficients[len(self.terms.names) :]]
        return LagPolynomials(ar, np.ones(1), len(self.lags))


def _name(lags: Sequence[int]) -> str:
    is_plain = len(lags) == max(lags, default=0)
    return f"AR({len(lags)})" if is_plain else f"AR(lags {', '.join(map(str, lags))})"


def _triangle(history: History, terms: Terms, lags: Sequence[int]) -> tuple[Floats, int]:
    """The regression's columns, with the series last, reduced to one row for each."""
    values, shifts = history.values, np.array([*lags, 0])

    def rows(first: int, end: int) -> Floats:
        lagged = values[np.arange(first, end)[:, np.newaxis] - shifts]
        return np.hstack([terms.rows(history, first, end), lagged])

    width = len(terms.names) + len(shifts)
    triangle, count = triangulate(rows, int(shifts.max()), len(values), width, history.budget)
    return triangle.T.copy(), count


def _estimate(history: History, terms: Terms, lags: Sequence[int]) -> Autoregression:
    columns, count = _triangle(history, terms, lags)
    if count < len(columns):
        raise InvalidInput(
            f"{_name(lags)} with these terms needs {len(columns)} points whose lags are all known, "
            f"but the series has {count}. Use fewer lags or terms.",
            code="too_short",
        )
    coefficients, residuals, kept = regress(columns[-1], columns[:-1])
    # The kept columns are independent, so their own triangle has an inverse.
    inverse = np.linalg.inv(np.linalg.qr(columns[:-1][kept].T, mode="r"))
    errors = np.full(len(kept), np.nan)
    errors[kept] = np.hypot.reduce(inverse, axis=1) * np.hypot.reduce(residuals) / np.sqrt(count)
    model = Autoregression(
        **terms._asdict(),
        lags=tuple(lags),
        coefficients=coefficients,
        std_errors=errors,
        dropped=tuple(np.flatnonzero(~kept).tolist()),
        sigma=np.nan,
    )
    return with_sigma(model, history)


def _compare_orders(history: History, terms: Terms, most: int) -> list[Candidate]:
    """Orders up to `most`, on the same points, best BIC first."""
    columns, count = _triangle(history, terms, range(1, most + 1))
    fixed, size = len(terms.names), root_mean_square(columns[-1]) or 1.0
    if most and count < 2 * (fixed + most):
        return _compare_orders(history, terms, most * 2 // 3)
    unexplained = np.cumsum((columns[-1, ::-1] / size) ** 2)[::-1][fixed:] / max(count, 1)
    heights = -count * (np.log(2 * np.pi * np.maximum(unexplained, 1e-26)) / 2 + np.log(size) + 0.5)
    candidates = [
        Likelihood(height, np.nan, count, fixed + order + 1).candidate(f"AR({order})")
        for order, height in enumerate(heights.tolist())
    ]
    for order, candidate in enumerate(candidates):
        candidate["order"] = (order, 0, 0)
    return sorted(candidates, key=lambda candidate: candidate["bic"])


def _fit_lags(
    history: History, terms: Terms, lags: Sequence[int], *, is_selected: bool
) -> Autoregression:
    model = _estimate(history, terms, lags)
    if history.observations < len(history.values):
        model = _checked_across_gaps(history, model, is_selected=is_selected)
    return replace(model, is_selected=is_selected)


def _checked_across_gaps(
    history: History, model: Autoregression, *, is_selected: bool
) -> Autoregression:
    """Gaps that recur, such as closed Sundays, leave complete rows for only part of the season.

    An equation from those rows can be far off in the rest, where the season's own lag is sound.
    """

    def error(of: Autoregression) -> float:
        errors = history.values - of.predict(history, 0).fitted
        return root_mean_square(errors[~np.isnan(errors)])

    lagless = _estimate(history, model.terms, [])
    if is_selected:
        rivals = [model, lagless]
        for lag in sorted({1, history.season}):
            with suppress(InvalidInput):
                if lag <= min(history.observations // 4, MOST_LAGS_SEARCHED):
                    rivals.append(_estimate(history, model.terms, [lag]))
        return min(rivals, key=error)
    if not error(model) <= 1.5 * error(lagless) + 1e-9 * root_mean_square(history.values):
        raise InvalidInput(
            f"{_name(model.lags)} is estimated from the points whose lags are all known, and does "
            "not hold after the gaps. Use lags that are whole seasons, or sarimax or auto.",
            code="fit_failed",
        )
    return model


Lag = Annotated[int, Field(ge=1)]


class AutoregSpec(RegressionSpec):
    """Autoregression by least squares. Its terms are inside the equation, beside the lags."""

    label = "Autoregression"
    type: Literal["autoreg"]
    lags: Annotated[int, Field(ge=0)] | list[Lag] | None = Field(
        default=None, description="A count or a list. If omitted, the count is selected by BIC."
    )
    trend: Trend = "c"
    seasonal: bool = Field(default=False, description="A dummy for each position in the season.")

    def fit(self, history: History) -> Fit:
        terms = Terms(self.trend, history.season if self.seasonal else 1, history.names)
        if self.seasonal and terms.season < 2:
            raise InvalidInput(
                "Seasonal dummies need a season, and none was found. Give season_length.",
                code="no_season",
            )
        limits, lags, candidates = history.budget.limits, self.lags, []
        limits.enforce("max_arma_lag", terms.season, "The number of seasonal dummies")
        if lags is None:
            usual = min(int(12 * (len(history.values) / 100) ** 0.25), 36)  # Schwert (1989).
            most = min(max(usual, history.season + 1), MOST_LAGS_SEARCHED)
            candidates = _compare_orders(history, terms, most)
            lags = candidates[0]["order"][0]
        longest = lags if isinstance(lags, int) else max(lags, default=0)
        limits.enforce("max_arma_lag", longest, "The longest lag")
        chosen = range(1, lags + 1) if isinstance(lags, int) else sorted(set(lags))
        model = _fit_lags(history, terms, chosen, is_selected=self.lags is None)
        return Fit(model, candidates=lambda: candidates)
