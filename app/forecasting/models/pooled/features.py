"""From series to the rows that pooled models learn from and predict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers, zero_gaps
from app.forecasting.kernels.baseline import moving_mean
from app.forecasting.kernels.features import (
    COMMON_FEATURES,
    HISTORY_FEATURES,
    PER_REGRESSOR,
    Lags,
    common_features,
    history_features,
    regressor_features,
    standard_regressor,
)
from app.forecasting.kernels.known import known_mean
from app.forecasting.kernels.network import Singles
from app.forecasting.models.history import History
from app.forecasting.models.pooled.calendar_features import calendar_features
from app.forecasting.series.series import padded
from app.forecasting.series.timeline import Timeline

MOST_REGRESSORS, MOST_ATTRIBUTES, MOST_NAMED_SERIES = 12, 6, 32
LONGEST_REACH = 336


def reach_of(history: History) -> int:
    """How many steps ahead pooled models forecast. It must not depend on the horizon asked for."""
    if history.timeline is None:
        return min(max(2 * history.season, 12), LONGEST_REACH)
    days = history.timeline.step_days
    if days < 1:
        return min(round(7 / days), LONGEST_REACH)
    return next(
        steps
        for longest, steps in ((2, 42), (16, 20), (40, 18), (100, 8), (np.inf, 6))
        if days < longest
    )


def lags_of(history: History) -> Lags:
    days = history.timeline.step_days if history.timeline else None
    whole = [
        int(s) for s in history.seasons if s.is_integer() and (not days or s * days < 8 or s <= 24)
    ]
    short, long = (whole[0], whole[:2][-1]) if whole else (1, 1)
    window = short if days and days < 2 else max(short // 3, 3)
    exact = max(history.seasons, default=0.0)
    exact = exact if exact > long or (days and days > 20) else 0.0
    return min(max(window, 3), 1_440), short, long, round(exact / long) * long, exact


class Scaled(NamedTuple):
    """A series on the scale that all share."""

    values: Floats
    size: float
    is_signed: bool

    @staticmethod
    def of(history: History) -> "Scaled":
        values = history.values
        size = known_mean(np.abs(values)) or 1.0
        is_signed = not history.has_zero or history.lowest < 0
        return Scaled(
            np.arcsinh(values / size) if is_signed else np.sqrt(values / size), size, is_signed
        )

    def restore(self, values: Floats) -> Floats:
        plain = np.sinh(values.clip(-20, 20)) if self.is_signed else np.maximum(values, 0) ** 2
        return np.asarray(self.size * plain)


class Rows(NamedTuple):
    features: Singles
    bases: Floats
    units: Floats


def _step_number(timeline: Timeline | None) -> int:
    """That of the first point, counted from 1970."""
    return timeline.origin // timeline.step if timeline else 0


@dataclass(frozen=True, kw_only=True)
class Features:
    """What is needed to describe any series of a pool as those that it learned from were."""

    lags: Lags
    regressors: tuple[str, ...]
    holidays: tuple[str, ...]
    codes: dict[str, dict[str, int]]  # By attribute, a number for each value.
    ids: dict[str, int]  # The same for the series themselves, where they are few.
    has_years: bool  # Whether there was over a year to learn dates from.
    common: Floats  # How far all series lay from their own yearly means, at each step
    common_start: int  # from this one on.

    @staticmethod
    def of(histories: Sequence[History]) -> "Features":
        first, lags = histories[0], lags_of(histories[0])
        names = Counter(n for h in histories for n in h.names if n not in h.holiday_names)
        attributes = {name for history in histories for name in history.attributes}
        values = {
            name: sorted({h.attributes.get(name, "") for h in histories}) for name in attributes
        }
        telling = [
            name
            for name, seen in values.items()
            if 1 < len(seen) <= max(len(histories) // 2, MOST_NAMED_SERIES)
        ]
        telling = sorted(telling, key=lambda name: (len(values[name]), name))[:MOST_ATTRIBUTES]
        days = max(len(h.values) for h in histories) * (
            first.timeline.step_days if first.timeline else 0
        )
        codes = {name: {value: i for i, value in enumerate(values[name])} for name in telling}
        ids = (
            sorted(history.id for history in histories)
            if 1 < len(histories) <= MOST_NAMED_SERIES
            else []
        )
        common, start = _common_movement(histories, lags)
        return Features(
            lags=lags,
            regressors=tuple(
                sorted(names, key=lambda name: (-names[name], name))[:MOST_REGRESSORS]
            ),
            holidays=tuple(
                sorted({name for history in histories for name in history.holiday_names})
            ),
            codes=codes,
            ids={series_id: i for i, series_id in enumerate(ids)},
            has_years=days > 400,
            common=common,
            common_start=start,
        )

    def rows(self, history: History, scaled: Scaled, origins: Integers, targets: Integers) -> Rows:
        """For forecasts of the positions `targets` from the values before `origins`."""
        calendar = calendar_features(history, targets, self.holidays, has_years=self.has_years)
        codes = [
            known.get(history.attributes.get(name, ""), np.nan)
            for name, known in self.codes.items()
        ]
        codes += [self.ids.get(history.id, np.nan)] * bool(self.ids)
        columns = self._regressors(history, int(targets.max()) + 1)
        first = HISTORY_FEATURES + PER_REGRESSOR * len(columns)
        end = first + calendar.shape[1] + COMMON_FEATURES * bool(len(self.common))
        rows = np.empty((len(targets), end + len(codes)), np.float32)
        times = origins, targets, self.lags
        bases, units = history_features(scaled.values, *times, rows)
        for j, column in enumerate(columns):
            regressor_features(column, *times, rows, HISTORY_FEATURES + PER_REGRESSOR * j)
        rows[:, first : first + calendar.shape[1]], rows[:, end:] = calendar, codes
        if len(self.common):
            offset = self.common_start - _step_number(history.timeline)
            moves = common_features(self._common_with_levels, offset, *times, bases / units)
            rows[:, end - COMMON_FEATURES : end] = moves
        return Rows(rows, bases, units)

    @cached_property
    def _common_with_levels(self) -> Floats:
        return np.array([self.common, moving_mean(self.common, self.lags[0])])

    def _regressors(self, history: History, length: int) -> list[Floats]:
        """The pool's regressors, and then whether a step has any holiday."""
        rows, n = dict(zip(history.names, history.regressors, strict=True)), len(history.values)
        columns = [
            standard_regressor(rows[name], n, length) if name in rows else np.full(length, np.nan)
            for name in self.regressors
        ]
        if self.holidays:
            first = len(history.names) - len(history.holiday_names)
            flags = history.regressors[first:, :length]
            columns.append(flags.max(axis=0) if len(flags) else np.zeros(length))
        return columns


def _common_movement(histories: Sequence[History], lags: Lags) -> tuple[Floats, int]:
    year = lags[3]
    if len(histories) < 3 or not 0 < year <= 400 or histories[0].timeline is None:
        return np.empty(0), 0
    end = max(_step_number(history.timeline) + len(history.values) for history in histories)
    start = end - 6 * year
    sums, counts = np.zeros((2, end - start))
    for history in histories:
        values, first = Scaled.of(history).values, _step_number(history.timeline) - start
        distances = (values - moving_mean(values, year // 2)).clip(-1, 1)
        distances = padded(
            np.concatenate([np.full(max(first, 0), np.nan), distances[max(-first, 0) :]]), len(sums)
        )
        sums, counts = sums + zero_gaps(distances), counts + ~np.isnan(distances)
    return sums / np.where(counts > 0, counts, np.nan), start
