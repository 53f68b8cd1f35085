"""Small made-up panels, and forecasting them without a server."""

import numpy as np

from app.forecasting.pipeline.batch import forecast_batch
from app.forecasting.pipeline.report import ForecastOptions
from tests.forecasts import budget, series_of, spec_of

AUTO, GLOBAL, LOCAL = {"type": "auto"}, {"type": "global"}, {"type": "auto", "members": ["local"]}
WEEK = np.array([0.7, 0.8, 0.9, 1.0, 1.2, 1.8, 0.6])  # From Monday on.
LENGTH = 70


def daily(values, series_id, first=0, **fields):
    """`first` counts days from a Monday."""
    start = str(np.datetime64("2024-01-01") + np.timedelta64(first, "D"))
    values = np.where(np.isnan(values), None, values).tolist()
    return series_of(values, id=series_id, start=start, frequency="D", **fields)


def sales(count=8, length=LENGTH, week=WEEK, seed=0):
    """A row for each shop: a level of its own, times the week, times noise."""
    rng = np.random.default_rng(seed)
    usual = rng.uniform(50, 500, (count, 1)) * np.resize(week, length)
    return usual * rng.lognormal(0, 0.08, usual.shape)


def shops(rows, prefix="shop", **fields):
    return [daily(row, f"{prefix}{i}", **fields) for i, row in enumerate(rows)]


def forecast_panel(spec, series, horizon=14, include=(), threads=1):
    """The results, by id."""
    options = ForecastOptions(horizon, include=include)
    outcomes = forecast_batch(spec_of(spec), series, options, budget(), threads=threads)
    return {result["id"]: result for _, result in outcomes}


def table_of(result):
    """The lower bounds at 95 and 80%, the point, the upper bounds, and then the mean."""
    inner, outer = (future := result["forecast"])["intervals"]
    rows = outer["lower"], inner["lower"], future["point"], inner["upper"], outer["upper"]
    return np.array([*rows, future["mean"]], float)


def member_weights(result):
    weights = {}
    for entry in result["model"]["members"]:
        weights[entry["member"]] = weights.get(entry["member"], 0) + entry["weight"]
    return weights
