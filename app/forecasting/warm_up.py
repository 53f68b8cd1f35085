"""Compiling the kernels, or loading them from the cache, before the first caller needs them."""

import numpy as np
from pydantic import TypeAdapter

from app.forecasting.budget import Budget
from app.forecasting.fitting import fit
from app.forecasting.models import ModelSpec
from app.forecasting.models.base import RegressionSpec
from app.forecasting.pipeline import Outlook, report
from app.forecasting.series import Series
from app.settings import Limits

_TYPES = ("auto", "auto_arima", "sarimax", "ets", "theta", "autoreg", "intermittent")


def warm_up() -> None:
    steps = np.arange(60.0)
    values = 20 + 5 * np.sin(steps * np.pi / 2) + np.random.default_rng(0).normal(size=60)
    budget = Budget(Limits(), seconds=np.inf)
    for spec in TypeAdapter(list[ModelSpec]).validate_python([{"type": name} for name in _TYPES]):
        regressors = {"x": np.cos(np.arange(61.0))} if isinstance(spec, RegressionSpec) else {}
        series = Series("warm-up", values, None, regressors)
        fitted, _ = fit(spec, series, budget)
        report(fitted.refit(series, budget), series, Outlook(1), budget)
