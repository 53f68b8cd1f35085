"""A series laid out by the local clock, so that its days line up across clock changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.models.history import History
from app.forecasting.models.model import Fit, Model, Wrapper
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.anomalies import Finding
from app.forecasting.results import Notice
from app.forecasting.series.timeline import Timeline


def _needs_local_clock(history: History) -> bool:
    """Whether the series has a time zone and a daily season."""
    timeline = history.timeline
    if timeline is None or timeline.unit != "elapsed" or timeline.zone is None:
        return False
    return round(1 / timeline.step_days, 2) in history.seasons


def by_clock(history: History, horizon: int) -> tuple[History, Integers]:
    """The history with a slot for each clock time, and the slot of each point and future step.

    The hour that clocks skip is bridged. Of the hour that they repeat, the second round counts.
    """
    timeline, n = history.timeline, len(history.values)
    if timeline is None or not _needs_local_clock(history):
        return history, np.arange(n + horizon)
    clock = timeline.clock(0, n + horizon)
    slots = (clock - clock[:n].min()) // timeline.step
    known = slots[:n].max() + 1
    slots[n:] = np.maximum(slots[n:], known)
    source = np.full(slots.max() + 1, -1)
    source[slots] = np.arange(len(slots))
    is_skipped = source[:known] < 0
    source = np.maximum.accumulate(np.where(source < 0, 0, source))
    values = np.where(is_skipped, np.nan, history.values[source[:known]])
    values[is_skipped] = bridge_gaps(values)[is_skipped]
    regressors = history.regressors[:, source].copy() if history.names else history.regressors
    local = Timeline("clock", timeline.step, int(clock[:n].min()))
    return history._replace(values=values, regressors=regressors, timeline=local), slots


@dataclass(frozen=True, kw_only=True)
class OnLocalClock(Wrapper):
    kind: str = "local_clock"

    def predict(self, history: History, horizon: int) -> Prediction:
        local, slots = by_clock(history, horizon)
        return self.predict_at_slots(local, slots, len(history.values))

    def refit(self, history: History) -> Model:
        return OnLocalClock(inner=self.inner.refit(by_clock(history, 0)[0]))

    def warnings(self, history: History) -> list[Notice]:
        return self.inner.warnings(by_clock(history, 0)[0])

    def calendar_effects(self, history: History, centre: Floats) -> dict[str, Floats]:
        local, slots = by_clock(history, len(centre))
        ahead = slots[len(history.values) :] - len(local.values)
        by_slot = np.zeros(ahead.max() + 1)
        by_slot[ahead] = centre
        parts = self.inner.calendar_effects(local, by_slot)
        return {name: part[ahead] for name, part in parts.items()}

    def anomalies(self, history: History) -> list[Finding]:
        local, slots = by_clock(history, 0)
        order = np.maximum.accumulate(slots)
        return [
            found._replace(position=int(order.searchsorted(found.position)))
            for found in self.inner.anomalies(local)
        ]


def fit_on_local_clock(history: History, fit: Callable[[History], Fit]) -> Fit:
    if not _needs_local_clock(history):
        return fit(history)
    found = fit(by_clock(history, 0)[0])
    return replace(found, model=OnLocalClock(inner=found.model))
