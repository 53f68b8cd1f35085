"""Choosing among the terms that regressors, events and the shape of a month give."""

from typing import Literal

import numpy as np

from app.forecasting.arrays import Flags, Floats
from app.forecasting.kernels.baseline import high_pass, select_columns
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.models.auto.regression import Term
from app.forecasting.models.history import History, why_redundant
from app.forecasting.preprocessing.calendar import MONTH_SHAPES, has_calendar

FEWEST_FOR_A_BEND = 150
BARS = {"line": 2.2, "log": 2.2, "above": 4.0, "month": 3.6}  # The t statistic that a term needs.

EffectScale = Literal["add", "log", "relative"]
"""Where effects are measured. Logs cannot take small counts, which are divided by their mean."""


def given_names(history: History) -> tuple[str, ...]:
    """In weekly and finer data, holidays are judged with the rest of the calendar."""
    apart = len(history.holiday_names) * has_calendar(history.timeline)
    return history.names[: len(history.names) - apart]


def _candidates(history: History, is_known: Flags, link: EffectScale) -> list[Term]:
    terms = []
    for name, row in zip(given_names(history), history.regressors, strict=False):
        seen = np.sort(row[: len(is_known)][is_known])
        usual, upper = float(seen[len(seen) // 2]), float(seen[len(seen) * 3 // 4])
        terms.append(Term(name=name, reference=usual))
        if seen[0] < usual < upper < seen[-1]:  # It takes many values.
            if link == "log" and seen[0] > 0:
                terms.append(Term(name=name, shape="log", reference=usual))
            if len(seen) >= FEWEST_FOR_A_BEND:
                knots = (float(seen[len(seen) // 4]), usual, upper)
                terms += [Term(name=name, shape="above", reference=knot) for knot in knots]
    timeline = history.timeline
    if timeline and 1 <= timeline.step_days <= 7 and len(is_known) * timeline.step_days > 120:
        terms += [Term(name=name, shape="month") for name in MONTH_SHAPES]
    return terms


class Columns:
    """The candidate terms, with the local level and the short season filtered out of them."""

    def __init__(
        self, history: History, link: EffectScale, is_known: Flags, half: int, period: int
    ) -> None:
        n, self._filter = len(is_known), (is_known, half, period)
        self._multiplies = link != "add"
        self.terms = _candidates(history, is_known, link)
        # The first row is time, which takes up what the filter leaves of a trend at the two ends.
        self.rows = np.array([np.arange(n) / n, *(term.column(history, n) for term in self.terms)])
        filtered = high_pass(self.rows, *self._filter)
        sizes = np.abs(self.rows).max(axis=1)
        self._is_flat = np.abs(filtered).max(axis=1) <= 1e-9 * sizes
        self._sizes = np.where(self._is_flat, np.inf, sizes)
        self._filtered = filtered / self._sizes[:, np.newaxis]
        self._freedom = is_known.sum() * (1 - 1 / (2 * half + 1)) - period - 1
        # A regressor counts either as it is or by its log.
        rivals = np.arange(len(self.rows)) - [False, *(t.shape == "log" for t in self.terms)]
        self._rules = np.array([0.0, *(BARS[term.shape] for term in self.terms)]), rivals
        self._errors = np.zeros(n)
        self._inflation, self._new = np.ones(len(self.rows)), np.ones(len(self.rows))

    def fit(self, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's shrunken coefficient, and its standard error."""
        left = high_pass(target[np.newaxis], *self._filter)
        unit = root_mean_square(left[0]) or 1.0
        table = np.concatenate([self._filtered, left / unit]) * weights
        products, (bars, rivals) = table @ table.T, self._rules
        for attempt in range(2):
            slopes, errors, self._new = select_columns(
                products, self._freedom, bars * self._inflation, rivals
            )
            if attempt or not slopes[1:].any():
                break
            # Errors that last, beside a regressor that lasts too, are fewer cases than they seem.
            table[-1] -= slopes @ table[:-1]
            self._errors = table[-1] * unit
            lagged = np.einsum("ij,ij->i", table[:, 1:], table[:, :-1])
            lasting = lagged / np.maximum(np.einsum("ij,ij->i", table, table), 1e-300)
            both = (lasting[:-1] * lasting[-1]).clip(0, 0.98)
            self._inflation = np.sqrt((1 + both) / (1 - both))
        errors, scale = errors * self._inflation, unit / self._sizes
        trust = 1 - np.divide(errors, slopes, out=np.ones(len(slopes)), where=slopes != 0) ** 2
        trust[0] = 0
        if self._multiplies:
            # A regressor that hardly moves within the window says little of its whole range.
            trust[errors * scale * np.ptp(self.rows, axis=1) > 1] = 0
        return slopes * trust.clip(0) * scale, errors * scale

    def has_month_shape(self, slopes: Floats) -> bool:
        return any(t.shape == "month" and b for t, b in zip(self.terms, slopes[1:], strict=True))

    def without_peaks(self, target: Floats) -> Floats:
        """`target` less what the last fit missed by beyond three robust deviations."""
        bound = 4.5 * np.median(np.abs(self._errors[self._filter[0]]))
        return np.asarray(target - np.where(np.abs(self._errors) > bound, self._errors, 0))

    def reasons(self, used: set[str], is_known: Flags) -> dict[str, str]:
        """Why each of the other regressors was left out."""
        reasons = {}
        for k, term in enumerate(self.terms, 1):
            if term.shape == "line" and term.name not in used:
                reasons[term.name] = "has no clear effect"
                if self._is_flat[k] or self._new[k] < 1e-6:  # A constant is flat too.
                    reasons[term.name] = why_redundant(self.rows[k], is_known)
        return reasons
