import numpy as np
import pytest

from app.forecasting.evaluation.backtest import contenders
from app.forecasting.evaluation.folds import BacktestPlan
from app.services.backtesting import Backtest
from tests.forecasts import budget, series_of, spec_of
from tests.panels import GLOBAL, sales, shops

HORIZON = 7


def folds(series, refit):
    """The points, by series, fold and step."""
    plan = BacktestPlan(HORIZON, (80.0,), step=HORIZON, windows=2, refit=refit)
    backtest = Backtest(contenders([spec_of(GLOBAL)]), plan).having_learned(series, budget())
    models = (backtest.run(item, budget())["models"][0] for item in series)
    return np.array([[fold["point"] for fold in model["folds"]] for model in models])


def untimed(rows):
    return [series_of(row, id=str(i)) for i, row in enumerate(rows)]


@pytest.mark.parametrize(("panel", "refit"), [(shops, True), (shops, False), (untimed, True)])
def test_no_value_after_a_cutoff_changes_a_forecast_in_that_fold(panel, refit):
    rows = sales(3)
    before = folds(panel(rows), refit)
    rows[1:, -2 * HORIZON :] *= np.random.default_rng(1).uniform(0.2, 3, 2 * HORIZON)
    after = folds(panel(rows), refit)
    np.testing.assert_array_equal(after[:, 0], before[:, 0])
    # By the second cutoff the change is in the past, and a refit carries it to the first series.
    assert np.array_equal(after[0, 1], before[0, 1]) != refit


def test_a_series_that_ends_early_learns_nothing_from_the_later_values_of_others():
    rows = list(sales(3))
    rows[0] = rows[0][:-10]
    before = folds(shops(rows), refit=True)
    rows[1][len(rows[0]) - HORIZON :] *= 3
    np.testing.assert_array_equal(folds(shops(rows), refit=True)[0], before[0])
