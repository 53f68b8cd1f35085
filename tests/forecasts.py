"""Forecasting without a server, and series to do it on."""

import numpy as np
from pydantic import TypeAdapter

from app.forecasting.budget import Budget
from app.forecasting.models import ModelSpec
from app.forecasting.pipeline.batch import forecast_batch
from app.forecasting.pipeline.report import ForecastOptions
from app.schemas.series import SeriesInput
from app.settings import Limits

LIMITS = Limits()
spec_of = TypeAdapter(ModelSpec).validate_python
MONTHLY = {"start": "2015-01-01", "frequency": "MS"}


def budget():
    return Budget(LIMITS, seconds=np.inf)


def series_of(values, **fields):
    return SeriesInput(values=list(values), **fields).to_series(LIMITS)


def run(spec, values, horizon=6, include=(), levels=(80.0, 95.0), **fields):
    options = ForecastOptions(horizon, levels, include)
    return forecast_batch(spec_of(spec), [series_of(values, **fields)], options, budget())[0].result


def coefficients(result):
    return {row["name"]: row["value"] for row in result["model"]["coefficients"]}


def warning_codes(result):
    return [warning["code"] for warning in result["warnings"]]


def seasonal_series(length=72, season=12, seed=0, noise=2.0):
    """Positive, with a trend and a season."""
    steps, rng = np.arange(length), np.random.default_rng(seed)
    return (
        100 + 0.3 * steps + 12 * np.sin(2 * np.pi * steps / season) + rng.normal(0, noise, length)
    )
