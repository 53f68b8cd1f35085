"""Exponential smoothing: the whole ETS family, Holt-Winters among it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels import ets
from app.forecasting.kernels.criteria import criteria
from app.forecasting.kernels.decomposition import seasonal_indices
from app.forecasting.kernels.ets import ADDITIVE, MULTIPLICATIVE, NONE
from app.forecasting.models.history import History, require_values
from app.forecasting.models.model import Fit, Model, coefficient_table, with_sigma
from app.forecasting.models.prediction import Likelihood, Prediction, normal_prediction
from app.forecasting.models.spec import Spec
from app.forecasting.results import Candidate, ModelSummary

Form = tuple[int, int, int, int]
"""The kinds of error and trend, whether that is damped, and the kind of season."""

_KINDS = {"none": NONE, "add": ADDITIVE, "mul": MULTIPLICATIVE}
_COLD_START = np.zeros(0)
LONGEST_FITTED_SEASON = 24
LARGEST_RELATIVE_ERROR = 0.6
SEARCH_TOLERANCE, FINAL_TOLERANCE = 2e-2, 1e-5


def _name(form: Form, season: int) -> str:
    error, trend, damped, seasonal = form
    name = f"ETS({'NAM'[error]},{'NAM'[trend]}{'d' * damped},{'NAM'[seasonal]})"
    return f"{name}[{season}]" if seasonal else name


def _parameters(form: Form, season: int) -> int:
    _, trend, damped, seasonal = form
    return 3 + 2 * (trend > 0) + damped + season * (seasonal > 0)


@dataclass(frozen=True, kw_only=True)
class Ets(Model):
    kind: str = "ets"
    form: Form
    fits_seasons: bool  # Otherwise the first seasonal states come from a decomposition.
    numbers: Floats
    sigma: Number

    @property
    def season(self) -> int:
        return len(self.numbers) - ets.SEASONS

    def predict(self, history: History, horizon: int) -> Prediction:
        values = history.values
        sigma = self.sigma if self.sigma > 0 else 0.0  # NaN until it is estimated.
        paths = ets.predict(values, self.form, self.numbers, sigma, horizon)
        return normal_prediction(values, *paths, self.sigma, _parameters(self.form, self.season))

    def refit(self, history: History) -> Model:
        # After a correction of the past, the old first states can be far from any peak.
        (cold,) = _try(history, [self.form], self.season, SEARCH_TOLERANCE)
        warm = self.polished(history)
        height = warm.predict(history, 0).likelihood.log_likelihood
        if height >= cold.log_likelihood or not np.isfinite(cold.log_likelihood):
            return warm
        return replace(self, numbers=cold.numbers).polished(history)

    def polished(self, history: History) -> Model:
        start, seasons = self.numbers, self.fits_seasons
        if self.form[3] and not seasons:
            indices = seasonal_indices(history.values, self.season, self.form[3] == MULTIPLICATIVE)
            start = np.concatenate([start[: ets.SEASONS], indices])
        (trial,) = _try(history, [self.form], self.season, FINAL_TOLERANCE, start, seasons)
        numbers = trial.numbers if np.isfinite(trial.log_likelihood) else self.numbers
        return with_sigma(replace(self, numbers=numbers, sigma=np.nan), history)

    def describe(self) -> ModelSummary:
        _, trend, damped, seasonal = self.form
        names = ("alpha", "beta", "gamma", "phi", "initial_level", "initial_trend")
        is_used = (True, trend, seasonal, damped, True, trend)
        table = coefficient_table(names, self.numbers[: ets.SEASONS].tolist())
        return {
            "type": "ets",
            "name": _name(self.form, self.season),
            "coefficients": [row for row, used in zip(table, is_used, strict=True) if used],
        }


class _Trial(NamedTuple):
    aicc: float
    form: Form
    numbers: Floats
    log_likelihood: float


def _try(
    history: History,
    forms: list[Form],
    season: int,
    tolerance: float,
    start: Floats = _COLD_START,
    fits_seasons: bool = False,
) -> list[_Trial]:
    """Best first."""
    values, count, deadline = history.values, history.observations, history.budget.deadline
    numbers, heights = ets.estimate(
        values, np.array(forms), season, fits_seasons, start, tolerance, deadline
    )
    history.budget.check()
    trials = []
    for form, row, height in zip(forms, numbers, heights.tolist(), strict=True):
        aicc = criteria(height, _parameters(form, season), count)[1] if height > -np.inf else np.inf
        trials.append(_Trial(aicc, form, row if form[3] else row[: ets.SEASONS + 1], height))
    return sorted(trials, key=lambda trial: trial.aicc)


def _is_too_noisy_for_ratios(trial: _Trial, history: History) -> bool:
    """Relative errors of such a size have no normal distribution, and give absurd bounds."""
    if trial.form[0] != MULTIPLICATIVE:
        return False
    # The likelihood is that of the relative errors, less the logs of the predictions.
    mean_log = trial.log_likelihood / history.observations + float(
        np.nanmean(np.log(history.values))
    )
    return bool(-mean_log - (1 + np.log(2 * np.pi)) / 2 > np.log(LARGEST_RELATIVE_ERROR))


def _require_positive(values: Floats) -> None:
    if (lowest := np.fmin.reduce(values)) <= 0:
        raise InvalidInput(
            f"A multiplicative ETS model needs positive values, but the series has {lowest:g}. "
            "Use add instead of mul.",
            code="not_positive",
        )


def _is_lumpy_and_level(history: History) -> bool:
    """In such a series a late spike can pass for a trend, which the values' ranks deny."""
    values = history.values[~np.isnan(history.values)]
    if (
        not history.has_zero
        or len(values) < 4
        or values.min() < 0
        or values.max() <= 6 * np.sort(values)[len(values) // 2]
    ):
        return False
    ranks = values.argsort(kind="stable").argsort()
    is_tied = values == values.min()  # Zeros, above all, which must not rank by their time.
    ranks = np.where(is_tied, ranks[is_tied].mean(), ranks)
    return bool(abs(np.corrcoef(ranks, np.arange(len(values)))[0, 1]) * np.sqrt(len(values)) < 2.5)


def _is_safely_positive(history: History) -> bool:
    """Positive, and varying enough for ratios to differ from differences."""
    lowest, highest = np.fmin.reduce(history.values), np.fmax.reduce(history.values)
    return bool(history.has_zero and 1e-3 * highest < lowest < (1 - 1e-4) * highest)


class EtsSpec(Spec):
    """Exponential smoothing. Whatever is omitted is selected by AICc."""

    label = "Exponential smoothing"
    threaded_from = 0
    type: Literal["ets"]
    error: Literal["add", "mul"] | None = None
    trend: Literal["add", "mul", "none"] | None = Field(
        default=None, description="`mul` is never selected, since it extrapolates wildly."
    )
    seasonal: Literal["add", "mul", "none"] | None = None
    damped: bool | None = None

    @model_validator(mode="after")
    def _damping_has_a_trend(self) -> Self:
        if self.damped and self.trend == "none":
            raise ValueError("damped is true, but there is no trend to damp")
        return self

    def fit(self, history: History) -> Fit:
        season = history.season
        trials = _try(history, self._forms(history), season, SEARCH_TOLERANCE)
        if self.error is None and _is_too_noisy_for_ratios(trials[0], history):
            forms = [
                (ADDITIVE, *form[1:3], min(form[3], ADDITIVE)) for form in self._forms(history)
            ]
            if self.seasonal != "mul":
                trials = _try(history, list(dict.fromkeys(forms)), season, SEARCH_TOLERANCE)
        if not np.isfinite(trials[0].log_likelihood):
            raise InvalidInput(
                f"{_name(trials[0].form, season)} cannot be fitted: its predictions do not stay "
                "positive. Use add instead of mul.",
                code="fit_failed",
            )
        # Fitting every seasonal state overfits a little, so it is done only for a named season.
        fits_seasons = self.seasonal is not None and season <= LONGEST_FITTED_SEASON
        aicc, form, numbers, _ = trials[0]
        if self.trend and form[1]:  # A trend that turns quickly is often a second peak.
            nimble = np.concatenate([(0.8, 0.4, 0.2 * numbers[ets.GAMMA]), numbers[ets.PHI :]])
            (second,) = _try(history, [form], season, SEARCH_TOLERANCE, nimble)
            numbers = second.numbers if second.aicc < aicc else numbers
        rough = Ets(form=form, fits_seasons=fits_seasons, numbers=numbers, sigma=np.nan)

        def candidates() -> list[Candidate]:
            count = history.observations
            return [
                Likelihood(height, np.nan, count, _parameters(tried, season)).candidate(
                    _name(tried, season)
                )
                for _, tried, _, height in trials
            ]

        return Fit(rough.polished(history), candidates=candidates)

    def _forms(self, history: History) -> list[Form]:
        """The forms that the spec allows and that the series can bear, simplest first."""
        season, count = history.season, history.observations
        if "mul" in (self.error, self.trend, self.seasonal):
            _require_positive(history.values)
        if self.seasonal in ("add", "mul"):
            if season < 2:
                raise InvalidInput(
                    "A seasonal ETS model needs a season, and none was found. Give season_length.",
                    code="no_season",
                )
            require_values(history, season + 2, f"ETS with a season of {season}")
        kinds = (ADDITIVE, MULTIPLICATIVE) if _is_safely_positive(history) else (ADDITIVE,)
        seasonals = (NONE, *kinds) if season > 1 and count >= 2 * season else (NONE,)
        trends = (NONE,) if not self.damped and _is_lumpy_and_level(history) else (NONE, ADDITIVE)
        forms = [
            (error, trend, damped, seasonal)
            for seasonal, trend, damped, error in product(
                (_KINDS[self.seasonal],) if self.seasonal else seasonals,
                (_KINDS[self.trend],) if self.trend else trends,
                (0, 1) if self.damped is None else (int(self.damped),),
                (_KINDS[self.error],) if self.error else kinds,
            )
            if trend or not damped
        ]
        # An additive error divided by a seasonal index can be numerically unstable.
        forms = [f for f in forms if (f[0], f[3]) != (ADDITIVE, MULTIPLICATIVE)] or forms
        return [form for form in forms if _parameters(form, season) + 1 < count] or forms[:1]
