"""A fitted model, as every family provides it.

A model holds estimates only, and predicts by filtering the history that it is given. Advancing
over new points is therefore the same call on a longer history.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

from app.forecasting.arrays import Floats, Integers
from app.forecasting.distributions import AtSlots
from app.forecasting.models.history import History
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.anomalies import Finding, find_repairs
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import Candidate, Coefficient, ModelSummary, Notice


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

    def warnings(self, history: History) -> list[Notice]:
        """Which regressors it left out, and why."""
        return []

    def calendar_effects(self, history: History, centre: Floats) -> dict[str, Floats]:
        """By name, what each holiday or other calendar effect adds to the forecast `centre`."""
        effects, ahead = self.regressor_effects(), history.regressors[:, len(history.values) :]
        rows = dict(zip(history.names, ahead, strict=True))
        return {name: effects.get(name, 0.0) * rows[name] for name in history.holiday_names}

    def seasons(self, history: History) -> tuple[float, ...]:
        """Those of the history's seasons that it uses."""
        return usable_seasons(history.seasons, history.values)

    def lag_polynomials(self) -> LagPolynomials:
        return LagPolynomials()

    def anomalies(self, history: History) -> list[Finding]:
        """What is out of line in the history. Only `auto` also sets it aside."""
        rest = history.values - history.effect(self.regressor_effects(), len(history.values))
        return find_repairs(rest, history.seasons, history.timeline).findings(rest)

    def outages(self, history: History) -> list[Finding]:
        """The stretches that it has set aside."""
        return []


@cache
def _reader(kind: str) -> TypeAdapter[Model]:
    return TypeAdapter(Model._classes[kind])


BY_KIND = GetPydanticSchema(
    lambda *_: core_schema.no_info_plain_validator_function(
        lambda record: _reader(record["kind"]).validate_python(record)
    )
)
AnyModel = Annotated[Model, BY_KIND]
"""A model of whichever kind its stored record names."""


@dataclass(frozen=True, kw_only=True)
class Wrapper(Model):
    """A model that shows `inner` another view of the series, and is described as `inner` is."""

    inner: AnyModel

    def describe(self) -> ModelSummary:
        return self.inner.describe()

    def regressor_effects(self) -> dict[str, float]:
        return self.inner.regressor_effects()

    def warnings(self, history: History) -> list[Notice]:
        return self.inner.warnings(history)

    def seasons(self, history: History) -> tuple[float, ...]:
        return self.inner.seasons(history)

    def outages(self, history: History) -> list[Finding]:
        found = self.inner.outages(history) and self.anomalies(history)
        return [finding for finding in found if finding.kind == "outage"]

    def lag_polynomials(self) -> LagPolynomials:
        return self.inner.lag_polynomials()

    def predict_at_slots(self, view: History, slots: Integers, length: int) -> Prediction:
        """`inner`'s prediction of a `view` in which step t of the series has the place `slots[t]`.

        The first `length` steps are the series' past.
        """
        past, ahead = slots[:length], slots[length:] - len(view.values)
        prediction = self.inner.predict(view, int(ahead.max(initial=-1)) + 1)
        steps = np.minimum(np.arange(len(ahead)), len(prediction.impulse) - 1)
        sums = prediction.sum_variances
        return prediction._replace(
            fitted=prediction.fitted[past],
            deviations=prediction.deviations[past],
            future=AtSlots(prediction.future, ahead),
            impulse=prediction.impulse[steps],
            sum_variances=sums and (lambda: sums()[steps]),
        )


@dataclass(frozen=True, slots=True)
class Fit:
    model: Model
    warnings: list[Notice] = dataclasses.field(default_factory=list)
    is_fallback: bool = False
    candidates: Callable[[], list[Candidate]] = list  # Built only for those who ask.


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
