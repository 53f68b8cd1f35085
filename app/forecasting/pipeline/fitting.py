"""From a series and a spec to a fitted model: the steps that all families share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import orjson
from pydantic import SkipValidation, TypeAdapter

from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.distributions import Normal, Restored, Rounded
from app.forecasting.kernels.known import extremes, known_mean, smallest_change
from app.forecasting.models.auto.specs import LocalSpec
from app.forecasting.models.history import History
from app.forecasting.models.intermittent import common_unit
from app.forecasting.models.model import AnyModel
from app.forecasting.models.pooled.blend import Shared, blend, member_forecasts
from app.forecasting.models.pooled.features import reach_of
from app.forecasting.models.pooled.pretrained import PretrainedForecast, pretrained_table
from app.forecasting.models.pooled.quantiles import SCORES
from app.forecasting.models.prediction import Prediction
from app.forecasting.models.spec import RegressionSpec, Spec
from app.forecasting.models.wrappers.late_start import fit_from_first_value
from app.forecasting.pipeline.old_records import upgraded
from app.forecasting.pipeline.preparation import Preparation, leak_warnings, prepare
from app.forecasting.results import Candidate, Notice
from app.forecasting.series.series import Series, padded, quoted

# Those built on the local model. They give a series that was never negative no negative value.
LOCAL_TYPES = ("auto", "global", "pretrained")
FEWEST_COUNTS, SMALL_COUNT = 24, 20


@dataclass(frozen=True, kw_only=True)
class FittedModel:
    """Everything estimated from a series. With that series, or a longer one, it gives forecasts."""

    version: Literal[2] = 2
    type: str
    preparation: Preparation
    model: AnyModel
    floor: float | None
    ceiling: float | None
    warnings: list[Notice]
    is_fallback: bool
    selected_at: int  # The series' length when the form was chosen,
    estimated_at: int  # and when the coefficients were last estimated.
    is_outdated: bool = False  # An earlier release chose it, by a method that has since changed.
    unit: float = 0.0  # If not zero, the series holds small counts of this.
    pretrained: PretrainedForecast | None = None
    # It is stored once for all series, and orjson leaves out a name that begins like this.
    _shared: Annotated[Shared | None, SkipValidation] = None

    def sharing(self, shared: Shared | None) -> "FittedModel":
        """With the members that were learned across series, which its record does not hold."""
        return self if shared is self._shared else replace(self, _shared=shared)

    def asking_network(self, spec: Spec, series: Series, budget: Budget) -> "FittedModel":
        """With the pretrained network's forecast of `series`, if the spec has that member."""
        if not (isinstance(spec, LocalSpec) and "pretrained" in spec.asked_members):
            return self
        preparation, n = self.preparation, len(series.values)
        steps, is_filled = reach_of(preparation.history(series, budget)), preparation.fill != "none"
        filling = preparation if is_filled else replace(preparation, fill="zero")
        history = filling.history(series, budget, steps)
        # The network is told which values are unknown. The local model gets their usual ones.
        with_gaps = history.regressors.copy()
        for i, name in enumerate(preparation.regressors):
            end = n if is_filled else n + steps
            with_gaps[i, :end] = padded(series.regressors[name], end)
            usual = float(np.nanmean(with_gaps[i, :n]))
            history.regressors[i, n:] = np.nan_to_num(with_gaps[i, n:], nan=usual)
        local = _doubting_exact_fits(history, self.model.predict(history, steps)).future
        table = pretrained_table(history._replace(regressors=with_gaps), steps, budget)
        table = local.at(SCORES[:, np.newaxis]) if table is None else table
        said = PretrainedForecast(length=n, quantiles=table.ravel(), anchor=local.median())
        return replace(self, pretrained=said if np.isfinite(table).all() else None)

    def predict(self, series: Series, horizon: int, budget: Budget) -> tuple[History, Prediction]:
        """Filter the series with the estimates held fixed. Both are on the transform's scale."""
        history = self.preparation.history(series, budget, horizon)
        return history, self.predict_from(history, horizon)

    def predict_from(self, history: History, horizon: int) -> Prediction:
        prediction = _doubting_exact_fits(history, self.model.predict(history, horizon))
        if horizon and (shared := self._shared):
            others = member_forecasts(history, self.model, prediction, shared.pool, self.pretrained)
            prediction = blend(history, self.model, prediction, others, shared, reach_of(history))
        history.budget.check()
        if self.unit:
            return prediction._replace(future=Rounded(prediction.future, self.unit))
        return prediction

    def outcomes(self, series: Series, prediction: Prediction) -> Restored:
        """The prediction's future, in the series' own units and within its bounds."""
        is_non_negative = (
            self.floor is None and self.type in LOCAL_TYPES and extremes(series.values)[0] >= 0
        )
        transform = self.preparation.transform
        return Restored(prediction.future, transform, self.floor, self.ceiling, is_non_negative)

    def refit(self, series: Series, budget: Budget) -> "FittedModel":
        history = self.preparation.history(series, budget)
        model = self.model.refit(history)
        budget.check()
        warnings = [warning for warning in self.warnings if warning["code"] != "regressor_dropped"]
        warnings += model.warnings(history)
        return replace(self, model=model, warnings=warnings, estimated_at=len(series.values))

    def to_record(self) -> bytes:
        return orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY)

    @staticmethod
    def from_record(record: bytes) -> "FittedModel":
        return _RECORD.validate_python(upgraded(orjson.loads(record)))


_RECORD = TypeAdapter(FittedModel)


def _doubting_exact_fits(history: History, prediction: Prediction) -> Prediction:
    """A few points can fit exactly by chance, so the fewer they are, the wider the future."""
    values, sigma = history.values, prediction.likelihood.sigma
    lowest, highest = extremes(values)
    size = highest - lowest or (abs(highest) if history.has_zero else 1.0)
    if not sigma <= 1e-8 * size or not np.nanmax(prediction.deviations, initial=0) <= 1e-8 * size:
        return prediction
    centre = prediction.future.median()
    deviations = 2 * size / history.observations**2 * np.sqrt(np.arange(1, len(centre) + 1))
    return prediction._replace(future=Normal(centre, deviations), impulse=np.ones(len(centre)))


def _count_unit(history: History) -> float:
    """What a long series of small counts is counted in, or else zero."""
    values = history.values[history.start_of_latest(1_000) :]
    lowest = extremes(values)[0]
    # The unit is at most the smallest change, which rules most series out at once.
    if lowest < 0 or SMALL_COUNT * smallest_change(values) <= known_mean(values):
        return 0.0
    if len(values := values[~np.isnan(values)]) < FEWEST_COUNTS:
        return 0.0
    # Counts are often zero or change at most steps, unlike a price that has few values.
    is_noisy = 2 * np.count_nonzero(np.diff(values)) > len(values)
    unit = common_unit(values) if is_noisy or lowest == 0 else 0.0
    return unit if values.mean() < SMALL_COUNT * unit else 0.0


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
    preparation = prepare(spec, series)
    history = preparation.history(series, budget, horizon)
    outcome = fit_from_first_value(history, spec.fit)
    budget.check()
    fitted = FittedModel(
        type=spec.type,
        preparation=preparation,
        model=outcome.model,
        floor=spec.floor,
        ceiling=spec.ceiling,
        warnings=outcome.model.warnings(history) + outcome.warnings + leak_warnings(series),
        is_fallback=outcome.is_fallback,
        selected_at=len(series.values),
        estimated_at=len(series.values),
        unit=_count_unit(history)
        if isinstance(spec, LocalSpec) and spec.transform == "none"
        else 0.0,
    )
    return fitted, outcome.candidates
