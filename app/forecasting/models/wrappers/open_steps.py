"""A series without the steps that never have a value, such as nights and Sundays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Integers
from app.forecasting.models.history import History
from app.forecasting.models.model import Model, Wrapper
from app.forecasting.models.prediction import Prediction

FEWEST_CYCLES = 3


def _open_only(
    history: History, period: int, blank: tuple[int, ...], horizon: int
) -> tuple[History, Integers]:
    """The history of the open steps, and the slot there of each point and future step.

    A blank step has the slot of the open one before it.
    """
    n, is_open = len(history.values), np.ones(period, np.bool_)
    is_open[list(blank)] = False
    seasons = []
    for season in history.seasons:
        length = season * float(is_open.mean())
        if season < period and period % season == 0:  # A day keeps a length if open days are alike.
            by_phase = is_open.reshape(-1, int(season)).any(axis=0).sum()
            length = float(by_phase) if is_open.sum() % by_phase == 0 else 0.0
        seasons += [round(length, 2)] * (length >= 2)
    is_open = np.resize(is_open, n + horizon)
    slots = np.maximum(np.cumsum(is_open) - 1, 0)
    slots[n:] = np.maximum(slots[n:], np.count_nonzero(is_open[:n]))
    compact = History(
        history.values[is_open[:n]],
        history.budget,
        tuple(sorted(set(seasons))),
        has_zero=history.has_zero,
    )
    return compact, slots


@dataclass(frozen=True, kw_only=True)
class OpenSteps(Wrapper):
    kind: str = "open_steps"
    period: int
    blank: tuple[int, ...]  # The phases that are left out.

    def predict(self, history: History, horizon: int) -> Prediction:
        compact, slots = _open_only(history, self.period, self.blank, horizon)
        return self.predict_at_slots(compact, slots, len(history.values))

    def refit(self, history: History) -> Model:
        compact = _open_only(history, self.period, self.blank, 0)[0]
        return OpenSteps(period=self.period, blank=self.blank, inner=self.inner.refit(compact))


def blank_phases(history: History) -> tuple[int, tuple[int, ...]]:
    """The season with the largest share of phases that never have a value, and those phases."""
    if history.observations == len(history.values):
        return 1, ()
    known = np.flatnonzero(~np.isnan(history.values))
    found: list[tuple[int, tuple[int, ...]]] = [(1, ())]
    for period in (int(s) for s in history.seasons if s.is_integer()):
        if known[-1] - known[0] >= (FEWEST_CYCLES - 1) * period:
            counts = np.bincount(known % period, minlength=period)
            found.append((period, tuple(np.flatnonzero(counts == 0).tolist())))
    return max(found, key=lambda one: len(one[1]) / one[0])


def fit_open_steps(history: History, fit: Callable[[History], Model]) -> Model:
    """Models that step over such gaps would be slow, and would bridge them badly."""
    period, blank = blank_phases(history)
    if not blank:
        return fit(history)
    return OpenSteps(
        period=period, blank=blank, inner=fit(_open_only(history, period, blank, 0)[0])
    )
