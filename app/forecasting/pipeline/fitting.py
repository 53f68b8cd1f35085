"""From a series and a spec to a fitted model: the steps that all families share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import orjson
from pydantic import TypeAdapter

from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.distributions import Restored
from app.forecasting.models.history import NO_REGRESSORS, History, dropped_warnings
from app.forecasting.models.model import AnyModel, Model
from app.forecasting.models.prediction import Prediction
from app.forecasting.models.spec import RegressionSpec, Spec
from app.forecasting.models.wrappers.late_start import fit_from_first_value
from app.forecasting.preprocessing.holidays import holiday_columns
from app.forecasting.preprocessing.seasons import season_lengths
from app.forecasting.preprocessing.transforms import Transform, choose_transform
from app.forecasting.results import Candidate, Notice
from app.forecasting.series.series import Series, padded, quoted


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """How a series becomes the history that its model sees."""

    transform: Transform
    seasons: tuple[float, ...]
    regressors: tuple[str, ...]
    place: str | None = None  # Whose holidays count,
    holidays: tuple[str, ...] = ()  # and which of them the history has.

    def history(self, series: Series, budget: Budget, horizon: int = 0) -> History:
        values, regressors, n = (
            self.transform.apply(series.values),
            NO_REGRESSORS,
            len(series.values),
        )
        if self.regressors:
            regressors = _regressor_rows(series, self.regressors, horizon)
            values = np.where(np.isnan(regressors[:, :n]).any(axis=0), np.nan, values)
            regressors = np.nan_to_num(regressors)
        if not n or np.isnan(np.fmax.reduce(values)):
            raise InvalidInput(
                "Expected at least one number in the series"
                f"{' where all regressors are known' if self.regressors else ''}, but found none.",
                code="no_values",
            )
        if self.place and self.holidays:
            dummies = holiday_columns(series, self.place, n + horizon, self.holidays)
            regressors = np.array([*regressors, *dummies.values()])
        names, has_zero = self.regressors + self.holidays, self.transform.keeps_zero
        return History(values, budget, self.seasons, series.timeline, names, regressors, has_zero)


def _holidays_seen(series: Series, place: str | None) -> tuple[str, ...]:
    """Only a holiday that fell on a known value can have its effect estimated."""
    if place is None or not len(series.values):
        return ()
    is_known, columns = ~np.isnan(series.values), holiday_columns(series, place, len(series.values))
    seen = (name for name, column in columns.items() if column[is_known].any())
    return tuple(name for name in seen if name not in series.regressors)


def _regressor_rows(series: Series, names: tuple[str, ...], horizon: int) -> np.ndarray:
    n, nothing = len(series.values), np.empty(0)
    rows = np.array([padded(series.regressors.get(name, nothing), n + horizon) for name in names])
    if lacking := [name for name, row in zip(names, rows, strict=True) if np.isnan(row[n:]).any()]:
        raise InvalidInput(
            f"Expected future values of {quoted(lacking)} for all {horizon} steps of the horizon. "
            "Give them in future_regressors, or shorten the horizon.",
            code="missing_future_regressors",
        )
    return rows


@dataclass(frozen=True, kw_only=True)
class FittedModel:
    """Everything estimated from a series. With that series, or a longer one, it gives forecasts."""

    version: Literal[1] = 1
    type: str
    preparation: Preparation
    model: AnyModel
    floor: float | None
    ceiling: float | None
    warnings: list[Notice]
    is_fallback: bool
    selected_at: int  # The series' length when the form was chosen,
    estimated_at: int  # and when the coefficients were last estimated.

    def predict(self, series: Series, horizon: int, budget: Budget) -> tuple[History, Prediction]:
        """Filter the series with the estimates held fixed. Both are on the transform's scale."""
        history = self.preparation.history(series, budget, horizon)
        prediction = self.model.predict(history, horizon)
        budget.check()
        return history, prediction

    def outcomes(self, series: Series, prediction: Prediction) -> Restored:
        """The prediction's future, in the series' own units and within its bounds."""
        floor = self.floor
        if floor is None and self.type == "auto" and np.fmin.reduce(series.values) >= 0:
            floor = 0.0
        return Restored(prediction.future, self.preparation.transform, floor, self.ceiling)

    def refit(self, series: Series, budget: Budget) -> "FittedModel":
        history, warnings = self.preparation.history(series, budget), self.warnings
        model = self.model.refit(history)
        budget.check()
        if (unused := _unused(model, history)) != _unused(self.model, history):
            warnings = [warning for warning in warnings if warning["code"] != "regressor_dropped"]
            warnings += dropped_warnings(history, unused)
        return replace(self, model=model, warnings=warnings, estimated_at=len(series.values))

    def to_record(self) -> bytes:
        return orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY)

    @staticmethod
    def from_record(record: bytes) -> "FittedModel":
        return _RECORD.validate_python(orjson.loads(record))


_RECORD = TypeAdapter(FittedModel)


def _unused(model: Model, history: History) -> list[int]:
    effects = model.regressor_effects()
    return [i for i, name in enumerate(history.names) if not effects.get(name)]


def fit(
    spec: Spec, series: Series, budget: Budget, horizon: int = 0
) -> tuple[FittedModel, Callable[[], list[Candidate]]]:
    """The fitted model, and a function that lists the candidates tried on the way.

    The fit does not depend on `horizon`, which serves to refuse missing regressors early.
    """
    budget.check()
    if series.regressors and not isinstance(spec, RegressionSpec):
        raise InvalidInput(
            f"A model of type {spec.type} cannot use the regressors "
            f"{quoted(list(series.regressors))}. Leave them out, or use auto or sarimax.",
            code="regressors_not_supported",
        )
    seasons = season_lengths(series, spec.season_length)
    transform = choose_transform(spec.transform, series.values, round(min(seasons, default=1)))
    place = spec.holidays if isinstance(spec, RegressionSpec) else None
    preparation = Preparation(
        transform=transform,
        seasons=seasons,
        regressors=tuple(series.regressors),
        place=place,
        holidays=_holidays_seen(series, place),
    )
    history = preparation.history(series, budget, horizon)
    outcome = fit_from_first_value(history, spec.fit)
    budget.check()
    fitted = FittedModel(
        type=spec.type,
        preparation=preparation,
        model=outcome.model,
        floor=spec.floor,
        ceiling=spec.ceiling,
        warnings=outcome.warnings,
        is_fallback=outcome.is_fallback,
        selected_at=len(series.values),
        estimated_at=len(series.values),
    )
    return fitted, outcome.candidates
