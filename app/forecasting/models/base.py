"""What every model family provides: a spec that fits, and a model that predicts.

A model holds estimates only, and predicts by filtering the history that it is given. Advancing
over new points is therefore the same call on a longer history.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    field_validator,
    model_validator,
)
from pydantic_core import core_schema

from app.errors import InvalidInput
from app.forecasting.anomalies import Finding, find_repairs
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.distributions import Distribution, Normal
from app.forecasting.holidays import check_place
from app.forecasting.kernels.criteria import criteria, gaussian_fit
from app.forecasting.kernels.decomposition import known_length
from app.forecasting.results import Candidate, Coefficient, ModelSummary, Notice, notice
from app.forecasting.timeline import Timeline
from app.forecasting.transforms import TransformName
from app.settings import Limits

NO_REGRESSORS = np.empty((0, 0))
STEPS_FOR_A_VALUE = 5  # Filters take as long over a gap as over a value.


class History(NamedTuple):
    """What a family sees of a series."""

    values: Floats  # Transformed. NaN is a gap.
    budget: Budget
    seasons: tuple[float, ...] = ()
    timeline: Timeline | None = None
    names: tuple[str, ...] = ()  # Of the regressors, holidays among them.
    regressors: Floats = NO_REGRESSORS  # A row each, without gaps, through the horizon.
    has_zero: bool = True  # False on a scale, such as logs, whose zero depends on the units.

    @property
    def season(self) -> int:
        """The shortest season, in whole steps. 1 if there is none."""
        return round(self.seasons[0]) if self.seasons else 1

    @property
    def observations(self) -> int:
        return len(self.values) - int(np.count_nonzero(np.isnan(self.values)))

    @property
    def first_known(self) -> int:
        return int(np.isnan(self.values).argmin())

    def start_of_latest(self, count: int) -> int:
        """Where the last `count` values begin. Gaps do not count, as far as time allows."""
        end = known_length(self.values)
        earliest = max(end - STEPS_FOR_A_VALUE * count, 0)
        return earliest + int(np.flatnonzero(~np.isnan(self.values[earliest:end]))[-count:][0])

    def after(self, skipped: int) -> "History":
        """Without the first `skipped` points."""
        if not skipped:
            return self
        return self._replace(
            values=self.values[skipped:],
            timeline=self.timeline and self.timeline.shifted(skipped),
            regressors=self.regressors[:, skipped:].copy(),
        )

    def effect(self, per_unit: Mapping[str, float], length: int) -> Floats:
        """What the regressors add at each of the first `length` steps."""
        if not per_unit:
            return np.zeros(length)
        weights = np.array([per_unit.get(name, 0.0) for name in self.names])
        return np.asarray(weights @ self.regressors[:, :length])

    def of(self, values: Floats) -> "History":
        """Other values on the same timeline, without regressors."""
        return History(values, self.budget, self.seasons, self.timeline, has_zero=self.has_zero)


class Likelihood(NamedTuple):
    log_likelihood: float = math.nan
    sigma: float = math.nan
    observations: int = 0
    parameters: int = 0  # The variance among them.

    def candidate(self, name: str, rejected: str | None = None) -> Candidate:
        aic, aicc, bic, hqic = criteria(self.log_likelihood, self.parameters, self.observations)
        return {
            "name": name,
            "log_likelihood": self.log_likelihood,
            "aic": aic,
            "aicc": aicc,
            "bic": bic,
            "hqic": hqic,
            "rejected": rejected,
        }


class Prediction(NamedTuple):
    fitted: Floats  # One-step predictions of the history. NaN where there is none.
    deviations: Floats  # Their standard deviations.
    future: Distribution
    impulse: Floats  # How an error carries over to each later step, from 1 at its own.
    likelihood: Likelihood = Likelihood()
    # For a model that knows better than `impulse` how its errors add up: the deviation of their
    # sum over the sum of their deviations. A function, since few callers ask for totals.
    cohesion: Callable[[], float] | None = None

    def preceded_by(self, skipped: int) -> "Prediction":
        """For a history with `skipped` earlier points, of which nothing is predicted."""
        if not skipped:
            return self
        fitted, deviations = np.full((2, skipped + len(self.fitted)), np.nan)
        fitted[skipped:], deviations[skipped:] = self.fitted, self.deviations
        return self._replace(fitted=fitted, deviations=deviations)


def normal_prediction(
    values: Floats,
    expected: Floats,
    variances: Floats,
    impulse: Floats,
    sigma: float,
    parameters: int,
) -> Prediction:
    """From one-step predictions followed by forecasts, whose variances are in units of sigma².

    A `sigma` that is NaN is estimated, provided that the parameters leave an error to go by.
    """
    n = len(values)
    height, sigma, count = gaussian_fit(values, expected, variances, sigma)
    sigma = sigma if count >= parameters else math.nan
    deviations = sigma * np.sqrt(variances)
    future, likelihood = Normal(expected[n:], deviations[n:]), (height, sigma, count, parameters)
    return Prediction(expected[:n], deviations[:n], future, impulse, Likelihood(*likelihood))


class LagPolynomials(NamedTuple):
    """A linear model's parts, each as 1 + c₁B + c₂B² + …, and how many numbers were estimated."""

    ar: Floats = np.ones(1)
    ma: Floats = np.ones(1)
    parameters: int = 0
    differences: Floats = np.ones(1)


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """Plain numbers that are stored as JSON. A subclass sets `kind` to a name of its own."""

    kind: str
    _classes: ClassVar[dict[str, type["Model"]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Model._classes[vars(cls)["kind"]] = cls

    @abstractmethod
    def predict(self, history: History, horizon: int) -> Prediction: ...

    @abstractmethod
    def refit(self, history: History) -> "Model":
        """Estimate the same form again, starting from these estimates."""

    @abstractmethod
    def describe(self) -> ModelSummary: ...

    def regressor_effects(self) -> dict[str, float]:
        """What one unit of each regressor adds, on the history's scale."""
        return {}

    def lag_polynomials(self) -> LagPolynomials:
        return LagPolynomials()

    def anomalies(self, history: History) -> list[Finding]:
        """What is out of line in the history. Only `auto` also sets it aside."""
        rest = history.values - history.effect(self.regressor_effects(), len(history.values))
        return find_repairs(rest, history.seasons).findings(rest)


Fitted = TypeVar("Fitted", bound=Model)


def with_sigma(model: Fitted, history: History) -> Fitted:
    """A model whose `sigma` is NaN, with the one that suits its errors on `history`."""
    sigma = model.predict(history, 0).likelihood.sigma
    history.budget.check()
    return dataclasses.replace(model, sigma=sigma)  # type: ignore[call-arg]


def require_values(history: History, needed: int, name: str) -> None:
    if (count := history.observations) < needed:
        raise InvalidInput(
            f"{name} needs at least {needed} values, but the series has {count}. Use a smaller "
            "model or fewer regressors, or the type auto.",
            code="too_short",
        )


@cache
def _reader(kind: str) -> TypeAdapter[Model]:
    return TypeAdapter(Model._classes[kind])


AnyModel = Annotated[
    Model,
    GetPydanticSchema(
        lambda *_: core_schema.no_info_plain_validator_function(
            lambda record: _reader(record["kind"]).validate_python(record)
        )
    ),
]
"""A model of whichever kind its stored record names."""


@dataclass(frozen=True, kw_only=True)
class Wrapper(Model):
    """A model that shows `inner` another view of the series, and is described as `inner` is."""

    inner: AnyModel

    def describe(self) -> ModelSummary:
        return self.inner.describe()

    def regressor_effects(self) -> dict[str, float]:
        return self.inner.regressor_effects()

    def lag_polynomials(self) -> LagPolynomials:
        return self.inner.lag_polynomials()


@dataclass(frozen=True, slots=True)
class Fit:
    model: Model
    warnings: list[Notice] = dataclasses.field(default_factory=list)
    is_fallback: bool = False
    candidates: Callable[[], list[Candidate]] = list  # Built only for those who ask.


SeasonLength = Annotated[float, Field(ge=1, le=1_000_000)]
Bound = Annotated[float, Field(ge=-1e100, le=1e100)]


class Spec(BaseModel, ABC):
    """The options that every type of model takes."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: ClassVar[str]  # The type, as the console offers it.
    # Shorter series spend most of their time in Python, where threads only slow each other.
    threaded_from: ClassVar[int] = 1_000
    type: Any
    season_length: SeasonLength | Annotated[list[SeasonLength], Field(max_length=4)] | None = Field(
        default=None,
        description="Steps in a season, or in each of several; 1 for none. If omitted, it comes "
        "from the frequency, else from the data.",
    )
    transform: TransformName = "none"
    floor: Bound | None = Field(default=None, description="No forecast or bound is lower.")
    ceiling: Bound | None = Field(default=None, description="No forecast or bound is higher.")

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.floor is not None and self.ceiling is not None and self.floor > self.ceiling:
            raise ValueError(f"floor ({self.floor:g}) is above ceiling ({self.ceiling:g})")
        return self

    def useful_threads(self, lengths: Sequence[int], available: int) -> int:
        return available if sum(lengths) >= self.threaded_from * len(lengths) else 1

    def check_size(self, limits: Limits) -> None:
        """Refuse a spec that is over a limit whatever the series."""

    @abstractmethod
    def fit(self, history: History) -> Fit: ...


class RegressionSpec(Spec):
    """The options of the types that take regressors."""

    holidays: str | None = Field(
        default=None,
        pattern=r"^[A-Z]{2,3}(-[A-Za-z0-9 ]{1,30})?$",
        description="A country or region whose public holidays become regressors: US, DE-BY.",
    )

    @field_validator("holidays")
    @classmethod
    def _place_is_known(cls, place: str | None) -> str | None:
        if place is not None:
            check_place(place)
        return place


def dropped_warnings(history: History, dropped: Sequence[int], first: int = 0) -> list[Notice]:
    """For the regressors among the `dropped` coefficients. The first regressor's is at `first`."""
    warnings = []
    for index in (i - first for i in dropped if 0 <= i - first < len(history.names)):
        column = history.regressors[index, : len(history.values)]
        reason = "repeats what the model's other terms say"
        if not np.ptp(column[~np.isnan(history.values)]):
            reason = "is constant" + " wherever the series has a value" * bool(np.ptp(column))
        message = f"{history.names[index]!r} {reason}, so it was left out."
        warnings.append(notice("regressor_dropped", message))
    return warnings


def coefficient_table(
    names: Sequence[str], values: Sequence[float], std_errors: Sequence[float] | None = None
) -> list[Coefficient]:
    return [
        {
            "name": name,
            "value": value,
            "std_error": error,
            "p_value": math.erfc(abs(value / error) / math.sqrt(2)) if error > 0 else math.nan,
        }
        for name, value, error in zip(
            names,
            values,
            [math.nan] * len(names) if std_errors is None else std_errors,
            strict=True,
        )
    ]
