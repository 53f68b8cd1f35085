import time
from typing import get_args

import numpy as np
import pytest

from app.forecasting.budget import Budget
from app.forecasting.evaluation.backtest import contenders
from app.forecasting.evaluation.folds import BacktestPlan
from app.forecasting.models import ModelSpec
from app.forecasting.models.naive import NaiveSpec
from app.forecasting.series.series import Series
from app.services.backtests import Backtest
from app.settings import Limits

FAMILIES = {
    get_args(family.model_fields["type"].annotation)[0]: family
    for family in get_args(get_args(ModelSpec)[0])
}
PLANS = {
    "refitted": BacktestPlan(horizon=4, levels=(80.0,), step=4, windows=2),
    "advanced": BacktestPlan(
        horizon=4, levels=(80.0,), step=4, windows=2, is_sliding=True, refit=False
    ),
}


def run(specs, values, plan, seconds=600):
    budget = Budget(Limits(max_series_seconds=600), seconds)
    return Backtest(contenders(specs), plan).run(Series("s", values), budget)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(
    ("family", "transform"),
    [
        (name, transform)
        for name, family in FAMILIES.items()
        if name not in ("global", "pretrained")
        for transform in get_args(family.model_fields["transform"].annotation)
    ],
)
def test_data_after_a_cutoff_never_changes_that_fold(family, transform, plan):
    """The series has no time, so its season is detected too, and a gap lies on each cutoff."""
    rng, steps = np.random.default_rng(0), np.arange(56)
    values = (30 + steps) * (1 + 0.2 * np.sin(steps * np.pi / 2) + 0.03 * rng.normal(size=56))
    values[[20, 47, 51]] = np.nan
    specs = [FAMILIES[family](type=family, transform=transform)]
    before = run(specs, values, PLANS[plan])["models"]
    for fold, offset in enumerate((48, 52)):
        changed = np.concatenate([values[:offset], rng.uniform(1e3, 1e6, 56 - offset)])
        for old, new in zip(before, run(specs, changed, PLANS[plan])["models"], strict=True):
            assert "error" not in old, old["error"]
            for key in ("model", "point", "intervals"):
                np.testing.assert_equal(new["folds"][fold][key], old["folds"][fold][key])


class EndlessSpec(NaiveSpec):
    def fit(self, history):
        while True:
            history.budget.check()
            time.sleep(0.01)


class BrokenSpec(NaiveSpec):
    def fit(self, history):
        raise ZeroDivisionError


def test_neither_an_endless_model_nor_a_broken_one_stops_the_others():
    specs = [family(type="naive") for family in (EndlessSpec, BrokenSpec, NaiveSpec)]
    run(specs[2:], np.arange(30.0), PLANS["refitted"])  # Loads the kernels.
    models = run(specs, np.arange(30.0), PLANS["refitted"], seconds=2)["models"]
    assert [model["error"]["code"] for model in models[:2]] == ["time_limit", "internal_error"]
    assert [model["metrics"]["mae"] for model in models[2:]] == [2.5, 2.5]
