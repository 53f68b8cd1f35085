"""The effects of regressors and holidays, which `auto` takes out before it combines models."""

from dataclasses import dataclass, field

import numpy as np

from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels.linear import regress
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.models.auto.members import short_season
from app.forecasting.models.history import History, dropped_warnings
from app.forecasting.models.model import coefficient_table
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import Coefficient, Notice, notice
from app.forecasting.statistics.least_squares import triangulate

_ARIMA = AutoArimaSpec(type="auto_arima", max_d=1, max_p=2, max_q=2, max_P=1, max_Q=1)


@dataclass(frozen=True, kw_only=True)
class Regression:
    effects: dict[str, float] = field(default_factory=dict)
    std_errors: dict[str, Number] = field(default_factory=dict)
    baseline: float = 0.0  # The mean effect, which stays in the series and keeps it positive.

    def effect(self, history: History, length: int) -> Floats:
        return history.effect(self.effects, length) - self.baseline

    def taken_from(self, history: History) -> History:
        return history.of(history.values - self.effect(history, len(history.values)))

    def table(self) -> list[Coefficient]:
        errors = list(self.std_errors.values())
        return coefficient_table(list(self.effects), list(self.effects.values()), errors)

    def warnings(self, history: History) -> list[Notice]:
        if history.names and history.observations <= len(history.names) + 3 and not self.effects:
            return [notice("regressor_dropped", "The series is too short to use its regressors.")]
        unused = [i for i, name in enumerate(history.names) if name not in self.effects]
        return dropped_warnings(history, unused)


def fit_regression(history: History) -> Regression:
    # Within a day, ARIMA errors would judge a holiday by its first and last hour alone.
    is_within_days = history.timeline is not None and history.timeline.step_days < 1
    seasons = usable_seasons(history.seasons[:2], history.values)
    table = _by_seasonal_changes(history, round(seasons[-1])) if is_within_days and seasons else []
    if len(table) < len(history.names) and not (table and len(history.values) > 4_000):
        table = _with_arima_errors(history)
    effects = {row["name"]: row["value"] for row in table}
    return Regression(
        effects=effects,
        std_errors={row["name"]: row["std_error"] for row in table},
        baseline=float(history.effect(effects, len(history.values)).mean()),
    )


def _with_arima_errors(history: History) -> list[Coefficient]:
    # Numbered, the regressors cannot be mistaken for ARIMA's own terms, whatever their names.
    numbered = history._replace(names=tuple(map(str, range(len(history.names)))))
    table = _ARIMA.search(numbered, short_season(history)).model.describe()["coefficients"]
    return [
        row | {"name": history.names[int(row["name"])]} for row in table if row["name"].isdigit()
    ]


def _by_seasonal_changes(history: History, lag: int) -> list[Coefficient]:
    """Least squares on the changes from one season to the next."""

    def rows(first: int, end: int) -> Floats:
        now, before = slice(first, end), slice(first - lag, end - lag)
        changes = history.regressors[:, now] - history.regressors[:, before]
        return np.column_stack([changes.T, history.values[now] - history.values[before]])

    width, n = len(history.names) + 1, len(history.values)
    columns = triangulate(rows, lag, n, width, history.budget)[0].T.copy()
    coefficients, _, kept = regress(columns[-1], columns[:-1])
    table = coefficient_table(history.names, coefficients.tolist())
    return [row for row, is_kept in zip(table, kept, strict=True) if is_kept]
