"""Exponential smoothing: the whole ETS family, Holt-Winters among it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels import ets
from app.forecasting.kernels.ets import ADDITIVE, MULTIPLICATIVE, NONE
from app.forecasting.kernels.known import extremes, known_mean
from app.forecasting.models.history import History, require_values
from app.forecasting.models.linear import Filtered, LinearModel, with_sigma
from app.forecasting.models.model import Fit, coefficient_table
from app.forecasting.models.prediction import Likelihood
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


@dataclass(frozen=True, kw_only=True)
class Ets(LinearModel):
    kind: str = "ets"
    form: Form
    fits_seasons: bool  # Otherwise the first seasonal states come from a decomposition.
    numbers: Floats
    sigma: Number

    @property
    def season(self) -> int:
        return len(self.numbers) - ets.SEASONS

    @property
    def parameters(self) -> int:
        return ets.count_parameters(self.form, self.season)

    @property
    def title(self) -> tuple[str, str]:
        return "ets", _name(self.form, self.season)

    def filter(self, history: History, horizon: int) -> Filtered:
        sigma = self.sigma if self.sigma > 0 else 0.0  # NaN until it is estimated.
        return *ets.predict(history.values, self.form, self.numbers, sigma, horizon), self.sigma

    def refit(self, history: History) -> "Ets":
        # After a correction of the past, the old first states can be far from any peak.
        cold, start = _best(history, (self.form,), self.season, SEARCH_TOLERANCE), self.numbers
        if self.form[3] and not self.fits_seasons:
            start = np.concatenate([start[: ets.SEASONS], cold.numbers[ets.SEASONS :]])
        warm = _best(history, (self.form,), self.season, FINAL_TOLERANCE, start, self.fits_seasons)
        if warm.log_likelihood >= cold.log_likelihood or not np.isfinite(cold.log_likelihood):
            numbers = warm.numbers if np.isfinite(warm.log_likelihood) else self.numbers
            return _model(history, self.form, numbers, self.fits_seasons)
        return _polished(history, cold, self.fits_seasons)

    def describe(self) -> ModelSummary:
        _, trend, damped, seasonal = self.form
        names = ("alpha", "beta", "gamma", "phi", "initial_level", "initial_trend")
        is_used = (True, trend, seasonal, damped, True, trend)
        table = coefficient_table(names, self.numbers[: ets.SEASONS].tolist())
        return self.summary([row for row, used in zip(table, is_used, strict=True) if used])


class _Trial(NamedTuple):
    form: Form
    numbers: Floats
    log_likelihood: float
    heights: Floats  # The log-likelihoods of all the forms that it was chosen from.


_as_array = lru_cache(maxsize=256)(np.array)


def _best(
    history: History,
    forms: tuple[Form, ...],
    season: int,
    tolerance: float,
    start: Floats = _COLD_START,
    fits_seasons: bool = False,
) -> _Trial:
    """By AICc."""
    values, deadline = history.values, history.budget.deadline
    numbers, heights, best = ets.estimate(
        values, _as_array(forms), season, fits_seasons, start, tolerance, deadline
    )
    history.budget.check()
    size = ets.SEASONS + (season if forms[best][3] else 1)
    return _Trial(forms[best], numbers[best, :size], heights.item(best), heights)


def _polished(history: History, rough: _Trial, fits_seasons: bool) -> Ets:
    form, numbers = rough.form, rough.numbers
    season = len(numbers) - ets.SEASONS
    fine = _best(history, (form,), season, FINAL_TOLERANCE, numbers, fits_seasons)
    numbers = fine.numbers if math.isfinite(fine.log_likelihood) else numbers
    return _model(history, form, numbers, fits_seasons)


def _model(history: History, form: Form, numbers: Floats, fits_seasons: bool) -> Ets:
    model = Ets(form=form, fits_seasons=fits_seasons, numbers=numbers, sigma=np.nan)
    return with_sigma(model, history)


def _is_too_noisy_for_ratios(trial: _Trial, history: History) -> bool:
    """Relative errors of such a size have no normal distribution, and give absurd bounds."""
    if trial.form[0] != MULTIPLICATIVE:
        return False
    # The likelihood is that of the relative errors, less the logs of the predictions.
    mean_log = trial.log_likelihood / history.observations + known_mean(np.log(history.values))
    return -mean_log - (1 + math.log(2 * math.pi)) / 2 > math.log(LARGEST_RELATIVE_ERROR)


def _require_positive(values: Floats) -> None:
    if (lowest := extremes(values)[0]) <= 0:
        raise InvalidInput(
            f"A multiplicative ETS model needs positive values, but the series has {lowest:g}. "
            "Use add instead of mul.",
            code="not_positive",
        )


def _is_lumpy_and_level(history: History) -> bool:
    """In such a series a late spike can pass for a trend, which the values' ranks deny."""
    lowest, highest = extremes(history.values)
    if not history.has_zero or lowest < 0 or highest <= 6 * lowest or history.observations < 4:
        return False
    values = history.values[~np.isnan(history.values)]
    if highest <= 6 * np.sort(values)[len(values) // 2]:
        return False
    ranks = values.argsort(kind="stable").argsort()
    is_tied = values == values.min()  # Zeros, above all, which must not rank by their time.
    ranks = np.where(is_tied, ranks[is_tied].mean(), ranks)
    return bool(abs(np.corrcoef(ranks, np.arange(len(values)))[0, 1]) * np.sqrt(len(values)) < 2.5)


def _is_safely_positive(history: History) -> bool:
    """Positive, and varying enough for ratios to differ from differences."""
    lowest, highest = extremes(history.values)
    return history.has_zero and 1e-3 * highest < lowest < (1 - 1e-4) * highest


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
        return self.search(history)

    def search(self, history: History, *, is_exact: bool = True) -> Fit:
        """Unless `is_exact`, the best form keeps the rough numbers by which it was chosen."""
        season, forms = history.season, self._forms(history)
        best = _best(history, forms, season, SEARCH_TOLERANCE)
        if not self.error and self.seasonal != "mul" and _is_too_noisy_for_ratios(best, history):
            additive = ((ADDITIVE, *form[1:3], min(form[3], ADDITIVE)) for form in forms)
            forms = tuple(dict.fromkeys(additive))
            best = _best(history, forms, season, SEARCH_TOLERANCE)
        if not math.isfinite(best.log_likelihood):
            raise InvalidInput(
                f"{_name(best.form, season)} cannot be fitted: its predictions do not stay "
                "positive. Use add instead of mul.",
                code="fit_failed",
            )
        heights, numbers = best.heights, best.numbers
        if self.trend and best.form[1]:  # A trend that turns quickly is often a second peak.
            nimble = np.concatenate([(0.8, 0.4, 0.2 * numbers[ets.GAMMA]), numbers[ets.PHI :]])
            second = _best(history, (best.form,), season, SEARCH_TOLERANCE, nimble)
            best = second if second.log_likelihood > best.log_likelihood else best

        def candidates() -> list[Candidate]:
            count = history.observations
            rows = [
                Likelihood(height, np.nan, count, ets.count_parameters(form, season)).candidate(
                    _name(form, season)
                )
                for form, height in zip(forms, heights.tolist(), strict=True)
            ]
            return sorted(rows, key=lambda row: np.fmin(row["aicc"], np.inf))

        if not is_exact:
            return Fit(_model(history, best.form, best.numbers, False))
        # Fitting every seasonal state overfits a little, so it is done only for a named season.
        fits_seasons = self.seasonal is not None and season <= LONGEST_FITTED_SEASON
        return Fit(_polished(history, best, fits_seasons), candidates=candidates)

    def _forms(self, history: History) -> tuple[Form, ...]:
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
        return _bearable_forms(
            (_KINDS[self.seasonal],) if self.seasonal else seasonals,
            (_KINDS[self.trend],) if self.trend else trends,
            (0, 1) if self.damped is None else (int(self.damped),),
            (_KINDS[self.error],) if self.error else kinds,
            season=season,
            count=min(count, season + 8),  # More bear any form.
        )


@lru_cache(maxsize=256)
def _bearable_forms(*choices: tuple[int, ...], season: int, count: int) -> tuple[Form, ...]:
    forms = [
        (error, trend, damped, seasonal)
        for seasonal, trend, damped, error in product(*choices)
        if trend or not damped
    ]
    # An additive error divided by a seasonal index can be numerically unstable.
    forms = [form for form in forms if (form[0], form[3]) != (ADDITIVE, MULTIPLICATIVE)] or forms
    return tuple([f for f in forms if ets.count_parameters(f, season) + 1 < count] or forms[:1])
