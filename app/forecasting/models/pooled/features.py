"""From series to the rows that pooled models learn from and predict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.baseline import moving_mean
from app.forecasting.kernels.features import Lags, history_features
from app.forecasting.models.history import History
from app.forecasting.series.series import padded
from app.forecasting.series.timeline import MONTH_END, Timeline, day_in_month, months_of, weekday
from app.forecasting.series.times import DAY

MOST_REGRESSORS, MOST_ATTRIBUTES, MOST_NAMED_SERIES = 12, 6, 32
NEAR_A_HOLIDAY = 10  # Days.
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
        size = float(np.nanmean(np.abs(values))) or 1.0
        is_signed = not history.has_zero or bool(np.fmin.reduce(values) < 0)
        return Scaled(
            np.arcsinh(values / size) if is_signed else np.sqrt(values / size), size, is_signed
        )

    def restore(self, values: Floats) -> Floats:
        plain = np.sinh(values.clip(-20, 20)) if self.is_signed else np.maximum(values, 0) ** 2
        return np.asarray(self.size * plain)


class Rows(NamedTuple):
    features: Floats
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
        columns = self._standard_regressors(history, int(targets.max()) + 1)
        past, bases, units = history_features(scaled.values, columns, origins, targets, self.lags)
        codes = [
            known.get(history.attributes.get(name, ""), np.nan)
            for name, known in self.codes.items()
        ]
        codes += [self.ids.get(history.id, np.nan)] * bool(self.ids)
        others = [
            *self._calendar(history, targets),
            *self._year_ago(history, origins, targets, bases / units),
        ]
        rows = np.empty((len(targets), past.shape[1] + len(others) + len(codes)), np.float32)
        rows[:, : past.shape[1]] = past.clip(-30, 30)
        rows[:, past.shape[1] :][:, : len(others)] = np.reshape(others, (-1, len(targets))).T
        rows[:, past.shape[1] + len(others) :] = codes
        return Rows(rows, bases, units)

    def _standard_regressors(self, history: History, length: int) -> Floats:
        columns = np.full((len(self.regressors), length), np.nan)
        for column, name in zip(columns, self.regressors, strict=True):
            if name in history.names:
                row = history.regressors[history.names.index(name)]
                past = row[: len(history.values)]
                mean, spread = past.mean(), past.std()
                is_flag = ((past == 0) | (past == 1)).all()
                column[:] = row[:length] if is_flag else (row[:length] - mean) / (spread or np.inf)
        if not self.holidays:
            return columns
        holidays = history.regressors[len(history.names) - len(history.holiday_names) :, :length]
        return np.vstack([columns, holidays.max(axis=0) if len(holidays) else np.zeros(length)])

    def _calendar(self, history: History, targets: Integers) -> list[np.ndarray]:
        if (timeline := history.timeline) is None:
            return []
        clock = timeline.clock_at(timeline.origin + targets * timeline.step)
        days, turns, columns = clock // DAY, [], []
        if timeline.step_days < 1:
            turns.append(clock % DAY / DAY)
        if timeline.step_days < 2:
            turns.append(weekday(days) / 7)
            columns.append(1.0 * (weekday(days) > 4))
        if self.has_years and timeline.step_days < 100:
            turns.append(days % 365.2425 / 365.2425)
        if timeline.step_days < 8:
            months = months_of(days)
            turns.append((days - day_in_month(months, 1)) / 31)
            columns.append(np.minimum(day_in_month(months, MONTH_END) - days, 5.0))
        for turn in turns:
            columns += [turn, np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)]
        if self.holidays and timeline.step_days < 8:
            columns += self._holidays(history, days)
        return columns

    def _holidays(self, history: History, days: Integers) -> list[np.ndarray]:
        """The distance to the nearest, which one it is, and whether it is this day."""
        by_name = (
            history.holidays.days(days.min() - 20, days.max() + 20) if history.holidays else {}
        )
        known = [by_name.get(name, days[:0]) for name in self.holidays]
        dates = np.concatenate([*known, [-(10**9), 10**9]])
        order = dates.argsort(kind="stable")
        dates, codes = (
            dates[order],
            np.repeat(np.arange(len(known) + 1), [*map(len, known), 2])[order],
        )
        after = dates.searchsorted(days)
        nearest = after - (days - dates[after - 1] < dates[after] - days)
        distance = (days - dates[nearest]).clip(-NEAR_A_HOLIDAY, NEAR_A_HOLIDAY)
        which = np.where(np.abs(distance) < NEAR_A_HOLIDAY, codes[nearest], -1.0)
        return [distance, which, distance == 0, np.abs(distance) == 1]

    def _year_ago(
        self, history: History, origins: Integers, targets: Integers, gains: Floats
    ) -> list[Floats]:
        """How all series moved between the same two times a year earlier."""
        if not len(self.common):
            return []
        window, year = self.lags[0], self.lags[3]
        back = (
            ((targets - origins) // year + 1) * year
            + self.common_start
            - _step_number(history.timeline)
        )
        levels = moving_mean(self.common, window)
        then, at = (
            np.where((i >= 0) & (i < len(source)), source[i % len(source)], np.nan)
            for i, source in ((origins - back - window - 1, levels), (targets - back, self.common))
        )
        return [at - then, ((at - then) * gains).clip(-30, 30)]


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
        sums, counts = sums + np.nan_to_num(distances), counts + ~np.isnan(distances)
    return sums / np.where(counts > 0, counts, np.nan), start
