"""Compiling the kernels, or loading them from the cache, before the first caller needs them."""

import numpy as np

from app.forecasting.budget import Budget
from app.forecasting.kernels.anomalies import level_steps
from app.forecasting.kernels.criteria import error_sums, mean_errors
from app.forecasting.kernels.robust import huber_centres, median
from app.forecasting.models import FAMILIES
from app.forecasting.models.history import History
from app.forecasting.models.pooled.features import Features, Scaled
from app.forecasting.models.pooled.network import Training
from app.forecasting.models.pooled.quantiles import LEVELS
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.pipeline.fitting import fit
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.preprocessing.anomalies import find_repairs
from app.forecasting.preprocessing.seasonal_profiles import estimate_profile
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
            fitted.refit(series, budget),
            series,
            ForecastOptions(1, include=["components", "total"]),
            budget,
        )
    # Dates bring the calendar, and a zero the search for outages.
    days = np.where(np.arange(4 * POINTS) == POINTS, 0, np.resize(values, 4 * POINTS))
    fit(FAMILIES["auto"](type="auto"), Series("warm-up", days, Timeline("day", 1, 0)), budget)
    # Learning across series loads LightGBM, which can wait until a caller needs it.
    months = Timeline("month", 1, 0, 1)
    history = History(values, budget, (12.0,), months, ("x",), steps[np.newaxis])
    ahead = np.full(1, POINTS)
    rows = Features.of([history] * 3).rows(history, Scaled.of(history), ahead, ahead)
    training = Training(rows.features, rows.bases, LEVELS, 0.0)
    training.run(ahead > 0, 1, 0, budget)[1].quantiles(rows.features)
    # These are needed only by some series.
    level_steps(values)
    median(values)
    huber_centres(values[np.newaxis], values)
    estimate_profile(np.resize(values, 800), 365.25, np.inf)
    find_repairs(np.where(steps[:-1] == POINTS // 2, 100, values), (), None)
    # Backtests and accuracy call these two on their own.
    groups = np.zeros(POINTS, np.int64)
    mean_errors(error_sums(values, values[np.newaxis], values, np.empty(0), groups, 1)[0])
