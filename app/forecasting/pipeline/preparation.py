"""How a series becomes the history that its model sees."""

from dataclasses import dataclass, replace

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.known import known_length
from app.forecasting.models.history import NO_REGRESSORS, History
from app.forecasting.models.spec import Fill, RegressionSpec, Spec
from app.forecasting.models.theta import ThetaSpec
from app.forecasting.preprocessing.events import (
    Ranges,
    SeriesEvent,
    events_of,
    exclusions_of,
    without_excluded,
)
from app.forecasting.preprocessing.holidays import Holidays, holidays_seen
from app.forecasting.preprocessing.seasons import season_lengths
from app.forecasting.preprocessing.transforms import Transform, choose_transform
from app.forecasting.results import Notice, notice
from app.forecasting.series.series import Series, padded, quoted

_THETA = ThetaSpec(type="theta")
_FILLED_WITH = {"last": "the last value given", "zero": "zero", "forecast": "a forecast"}


@dataclass(frozen=True, kw_only=True)
class Preparation:
    transform: Transform
    seasons: tuple[float, ...]
    regressors: tuple[str, ...]
    fill: Fill = "none"
    events: tuple[SeriesEvent, ...] = ()
    holidays: Holidays | None = None
    excluded: Ranges = ()

    @property
    def event_names(self) -> tuple[str, ...]:
        return tuple(name for event in self.events for name in event.names)

    def history(self, series: Series, budget: Budget, horizon: int = 0) -> History:
        n, timeline, names = len(series.values), series.timeline, self.regressors + self.event_names
        values, blocks = self.transform.apply(without_excluded(series, self.excluded)), []
        if self.regressors:
            rows = self._regressor_rows(series, horizon, budget)
            values = np.where(np.isnan(rows[:, :n]).any(axis=0), np.nan, values)
            blocks.append(np.nan_to_num(rows))
        if not known_length(values):
            raise InvalidInput(
                "Expected at least one number in the series"
                f"{' outside the times excluded' if self.excluded else ''}"
                f"{' where all regressors are known' if self.regressors else ''}, but found none.",
                code="no_values",
            )
        if self.events:
            subject = "The size in bytes of the events' columns"
            budget.limits.enforce("max_unpacked_bytes", 8 * len(names) * (n + horizon), subject)
            blocks += [event.rows(timeline, n + horizon) for event in self.events]
        if self.holidays and self.holidays.names and timeline:
            names += self.holidays.names
            blocks.append(self.holidays.rows(timeline, n + horizon))
        return History(
            values,
            budget,
            self.seasons,
            timeline,
            names,
            np.concatenate(blocks) if blocks else NO_REGRESSORS,
            self.transform.keeps_zero,
            self.holidays,
            series.id,
            series.attributes,
        )

    def lacking_regressors(self, series: Series, horizon: int) -> list[str]:
        """Those that lack a value for some step of the horizon."""
        n, nothing = len(series.values), np.empty(0)
        futures = (series.regressors.get(name, nothing)[n:] for name in self.regressors)
        pairs = zip(self.regressors, futures, strict=True)
        return [name for name, future in pairs if np.isnan(padded(future, horizon)).any()]

    def _regressor_rows(self, series: Series, horizon: int, budget: Budget) -> Floats:
        n, nothing = len(series.values), np.empty(0)
        columns = (series.regressors.get(name, nothing) for name in self.regressors)
        rows = np.array([padded(column, n + horizon) for column in columns])
        if not np.isnan(rows[:, n:]).any():
            return rows
        if self.fill == "none":
            raise InvalidInput(
                f"Expected future values of {quoted(self.lacking_regressors(series, horizon))} for "
                f"all {horizon} steps of the horizon. Give them in future_regressors, shorten the "
                "horizon, or set the model's fill_future_regressors.",
                code="missing_future_regressors",
            )
        for row in rows:
            if len(missing := n + np.flatnonzero(np.isnan(row[n:]))):
                row[missing] = self._filled(row, int(missing[0]), budget)[missing]
        return rows

    def _filled(self, row: Floats, first: int, budget: Budget) -> Floats:
        """What `fill` would put in each place of `row`. Its future has no gap before `first`."""
        known = np.flatnonzero(~np.isnan(row[:first]))
        if self.fill == "zero" or not len(known):
            return np.zeros(len(row))
        if self.fill == "last":
            return row[np.maximum.accumulate(np.where(np.isnan(row), 0, np.arange(len(row))))]
        past = History(row[known[0] : known_length(row[:first])].copy(), budget, self.seasons)
        ahead = _THETA.fit(past).model.predict(past, len(row) - known[-1] - 1).future.median()
        lowest, highest = np.nanmin(past.values), np.nanmax(past.values)
        # A price stays positive, and a flag between 0 and 1.
        ahead = ahead.clip(0 if lowest >= 0 else -np.inf, 1 if highest == 1 else np.inf)
        return np.concatenate([row[: known[-1] + 1], ahead])

    def warnings(self, series: Series, history: History, horizon: int) -> list[Notice]:
        """What had to be assumed in order to forecast this far."""
        warnings = []
        if self.regressors:
            given = np.isfinite(without_excluded(series, self.excluded)).sum()
            if lost := given - history.observations:
                message = f"{lost} values lack a regressor, so they were treated as gaps."
                warnings.append(notice("regressor_gaps", message))
        if self.fill != "none" and (names := self.lacking_regressors(series, horizon)):
            message = f"Missing future values of {quoted(names)} were filled with "
            warnings.append(notice("regressors_filled", f"{message}{_FILLED_WITH[self.fill]}."))
        if self.holidays and series.timeline:
            length = len(series.values)
            if year := self.holidays.first_unknown_year(series.timeline, length, horizon):
                message = (
                    f"The calendar of {self.holidays.place} lacks holidays in {year}, so they are "
                    "forecast as ordinary days. Upgrade the holidays package, or give events."
                )
                warnings.append(notice("holidays_unknown", message))
        return warnings

    def follows(self, spec: Spec, series: Series) -> bool:
        """False once the series has other regressors, or attributes that bring other events."""
        events = events_of(series, spec.events) if isinstance(spec, RegressionSpec) else ()
        now = tuple(series.regressors), events, exclusions_of(series, spec.exclude)
        return now == (self.regressors, self.events, self.excluded)


def prepare(spec: Spec, series: Series) -> Preparation:
    excluded = exclusions_of(series, spec.exclude)
    series = replace(series, values=without_excluded(series, excluded)) if excluded else series
    seasons = season_lengths(series, spec.season_length)
    preparation = Preparation(
        transform=choose_transform(spec.transform, series.values, round(min(seasons, default=1))),
        seasons=seasons,
        regressors=tuple(series.regressors),
        excluded=excluded,
    )
    if not isinstance(spec, RegressionSpec):
        return preparation
    if spec.events or spec.fill_future_regressors != "none":
        events, fill = events_of(series, spec.events), spec.fill_future_regressors
        preparation = replace(preparation, events=events, fill=fill)
    names = preparation.regressors + preparation.event_names
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        message = f"An event has the name of a regressor or of another's step: {quoted(repeated)}."
        raise InvalidInput(f"{message} Rename the event.", code="duplicate_name")
    if spec.holidays and len(series.values):
        holidays = holidays_seen(spec.holidays, series.timeline, series.values, taken=names)
        preparation = replace(preparation, holidays=holidays)
    return preparation


def leak_warnings(series: Series) -> list[Notice]:
    """For regressors that are the series itself, perhaps in other units."""
    warnings = []
    for name, column in series.regressors.items():
        pair = np.array([padded(column, len(series.values))[-200:], series.values[-200:]])
        pair = pair[:, ~np.isnan(pair.sum(axis=0))]
        if pair.shape[1] < 8 or not np.ptp(pair, axis=1).all():
            continue
        x, y = (pair - pair.mean(axis=1, keepdims=True)) / np.ptp(pair, axis=1, keepdims=True)
        if (x @ y) ** 2 > 0.9999 * (x @ x) * (y @ y):
            message = (
                f"{name!r} repeats the series itself, so the forecast only repeats the future "
                "values that were given for it. Leave it out, unless those are truly known."
            )
            warnings.append(notice("regressor_repeats_target", message))
    return warnings
