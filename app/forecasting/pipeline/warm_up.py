"""Compiling the kernels, or loading them from the cache, before the first caller needs them."""

import numpy as np

from app.forecasting.budget import Budget
from app.forecasting.kernels.baseline import moving_mean
from app.forecasting.kernels.criteria import error_sums, mean_errors
from app.forecasting.models import FAMILIES
from app.forecasting.models.history import History
from app.forecasting.models.pooled.features import Features, Scaled
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.pipeline.fitting import fit
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline
from app.settings import Limits

POINTS = 30  # Too few for a neural network, whose library is slow to import.


def warm_up() -> None:
    steps = np.arange(POINTS + 1.0)
    values = 20 + 5 * np.sin(steps[:-1] * np.pi / 2) + np.random.default_rng(0).normal(size=POINTS)
    budget = Budget(Limits(), seconds=np.inf)
    specs = [family(type=name) for name, family in FAMILIES.items()]
    # With a season that is not whole, `auto` has other members.
    for spec in (*specs, FAMILIES["auto"](type="auto", season_length=14.5)):
        regressors = {"x": np.cos(steps)} if isinstance(spec, RegressionSpec) else {}
        series = Series("warm-up", values, None, regressors)
        fitted, _ = fit(spec, series, budget)
        report(
            fitted.refit(series, budget), series, ForecastOptions(1, include=["components"]), budget
        )
    # Dates bring the calendar, and a zero the search for outages.
    days = np.where(np.arange(4 * POINTS) == POINTS, 0, np.resize(values, 4 * POINTS))
    fit(FAMILIES["auto"](type="auto"), Series("warm-up", days, Timeline("day", 1, 0)), budget)
    moving_mean(values, 1)
    # Learning across series loads LightGBM, which can wait until a caller needs it.
    history, ahead = History(values, budget), np.full(1, POINTS)
    Features.of([history]).rows(history, Scaled.of(history), ahead, ahead)
    # Backtests and accuracy call these two on their own.
    groups = np.zeros(POINTS, np.int64)
    mean_errors(error_sums(values, values[np.newaxis], values, np.empty(0), groups, 1)[0])
