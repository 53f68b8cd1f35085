"""The effects of regressors, events and the calendar, which `auto` takes out before it models."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from app.forecasting.arrays import Floats, Number
from app.forecasting.models.history import History
from app.forecasting.models.model import coefficient_table
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.calendar import (
    MONTH_SHAPES,
    CalendarTerm,
    calendar_of,
    month_shapes,
)
from app.forecasting.results import Coefficient

Link = Literal["add", "log"]
"""The sum of the effects is added to the series, or is the log of a factor."""

Shape = Literal["line", "log", "above", "month"]
"""A regressor counts as it is, by its log, or by how far it is above a value. Or it is built in."""

SMALLEST_FACTOR = 0.02
TELLING_FACTOR = 0.2  # Under this, a value is mostly noise once it is divided by its factor.


@dataclass(frozen=True, kw_only=True)
class Term:
    name: str
    shape: Shape = "line"
    reference: float = 0.0  # The regressor's value at which the term is zero.
    coefficient: float = 0.0
    std_error: Number = np.nan

    def column(self, history: History, length: int) -> Floats:
        if self.shape == "month":
            assert history.timeline is not None
            return np.asarray(month_shapes(history.timeline, length)[MONTH_SHAPES.index(self.name)])
        row = history.regressors[history.names.index(self.name), :length]
        if self.shape == "log":
            return np.asarray(np.log(np.maximum(row / self.reference, SMALLEST_FACTOR)))
        rise = row - self.reference
        return np.asarray(np.maximum(rise, 0) if self.shape == "above" else rise)


@dataclass(frozen=True, kw_only=True)
class CalendarEffect:
    term: CalendarTerm
    name: str
    coefficient: float
    std_error: Number
    largest_share: float = 1.0  # Of a week that it was seen to cover. More would be a guess.


@dataclass(frozen=True, kw_only=True)
class Regression:
    link: Link = "add"
    terms: tuple[Term, ...] = ()
    calendar: tuple[CalendarEffect, ...] = ()
    season: tuple[float, ...] = ()  # Factors by phase, for a model that has no season of its own.
    intercept: float = 0.0
    level: float = 1.0  # The series' latest level, which turns a factor into its units.
    largest: float | None = None  # No sum of effects is taken to be higher.
    dropped: dict[str, str] = field(default_factory=dict)  # By regressor, the reason.

    @property
    def is_empty(self) -> bool:
        return not (self.terms or self.calendar or self.season)

    def effect(self, history: History, length: int) -> Floats:
        """At each step, what is added or else the factor."""
        total = np.full(length, self.intercept)
        for term in self.terms:
            total += term.coefficient * term.column(history, length)
        total += calendar_sum(self.calendar, history, length)
        if self.link == "add":
            return total
        total = np.minimum(total, np.inf if self.largest is None else self.largest)
        factors = np.exp(total)
        return np.asarray(factors * np.resize(self.season, length) if self.season else factors)

    def taken_from(
        self, history: History, values: Floats, horizon: int
    ) -> tuple[History, Floats | None]:
        """A history of the `values` without the effects; and any effects, through the horizon."""
        if self.is_empty:
            return history.of(values), None
        effect = self.effect(history, len(values) + horizon)
        past = effect[: len(values)]
        if self.link == "add":
            return history.of(values - past), effect
        return history.of(values / np.where(past < TELLING_FACTOR, np.nan, past)), effect

    def put_back(self, prediction: Prediction, effect: Floats) -> Prediction:
        return prediction.plus(effect) if self.link == "add" else prediction.times(effect)

    def calendar_parts(self, history: History, centre: Floats) -> dict[str, Floats]:
        """By name, what the forecast `centre` owes to each holiday and calendar term."""
        n, length = len(history.values), len(history.values) + len(centre)
        sums = {name: np.zeros(length) for name in history.holiday_names}
        for term in self.terms:
            if term.shape == "month" or term.name in history.holiday_names:
                sums[term.name] = term.coefficient * term.column(history, length)
        sums |= {one.name: calendar_sum((one,), history, length) for one in self.calendar}
        parts = {name: column[n:] for name, column in sums.items()}
        if self.link == "add" or not parts:
            return parts
        # The factors work together, so their joint uplift is shared out by their sizes.
        total = np.sum(list(parts.values()), axis=0)
        rate = np.divide(
            -np.expm1(-total), total, out=np.ones(len(total)), where=np.abs(total) > 1e-9
        )
        return {name: centre * rate * part for name, part in parts.items()}

    def table(self) -> list[Coefficient]:
        """What one unit of each term adds, in the series' units at its latest level."""
        rows: list[Coefficient] = []
        effects: list[Term | CalendarEffect] = [*self.terms, *self.calendar]
        for one in effects:
            name, rate = one.name, 1.0
            if isinstance(one, Term) and one.shape == "above":
                name = f"{name} above {one.reference:.4g}"
            if isinstance(one, Term) and one.shape == "log":
                rate = 1 / one.reference
            elif self.link == "log" and 1e-9 < abs(one.coefficient) < 5:
                rate = float(np.expm1(one.coefficient) / one.coefficient)
            unit = rate if self.link == "add" else rate * self.level
            (row,) = coefficient_table([name], [unit * one.coefficient], [unit * one.std_error])
            if self.link == "log":
                row["relative"] = rate * one.coefficient
            rows.append(row)
        return rows


def calendar_sum(effects: tuple[CalendarEffect, ...], history: History, length: int) -> Floats:
    if not effects or history.timeline is None:
        return np.zeros(length)
    calendar = calendar_of(history.timeline, length, history.holidays)
    by_cell = np.zeros(calendar.cell_of_step.max() + 1)
    for one in effects:
        cells, shares = calendar.column(one.term)
        by_cell[cells] += one.coefficient * np.minimum(shares, one.largest_share)
    return by_cell[calendar.cell_of_step]
