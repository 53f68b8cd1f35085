"""A series that opens with gaps, modelled from its first value on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from app.forecasting.arrays import Floats
from app.forecasting.models.history import History
from app.forecasting.models.model import Fit, Model, Wrapper
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.anomalies import Finding
from app.forecasting.results import Notice


@dataclass(frozen=True, kw_only=True)
class LateStart(Wrapper):
    kind: str = "late_start"
    skipped: int

    def predict(self, history: History, horizon: int) -> Prediction:
        return self.inner.predict(history.after(self.skipped), horizon).preceded_by(self.skipped)

    def refit(self, history: History) -> Model:
        return fit_from_first_value(history, lambda rest: Fit(self.inner.refit(rest))).model

    def warnings(self, history: History) -> list[Notice]:
        return self.inner.warnings(history.after(self.skipped))

    def calendar_effects(self, history: History, centre: Floats) -> dict[str, Floats]:
        return self.inner.calendar_effects(history.after(self.skipped), centre)

    def anomalies(self, history: History) -> list[Finding]:
        found = self.inner.anomalies(history.after(self.skipped))
        return [one._replace(position=one.position + self.skipped) for one in found]


def fit_from_first_value(history: History, fit: Callable[[History], Fit]) -> Fit:
    skipped = history.first_known
    found = fit(history.after(skipped))
    return replace(found, model=LateStart(skipped=skipped, inner=found.model)) if skipped else found
