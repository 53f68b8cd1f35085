import numpy as np
import pytest
from scipy.stats import norm

from app.forecasting.budget import Budget
from app.forecasting.evaluation.surprises import worst_surprise
from app.forecasting.models.arima.sarimax import SarimaxSpec
from app.forecasting.pipeline.fitting import fit
from app.forecasting.series.series import Series
from app.settings import Limits

BUDGET = Budget(Limits(), np.inf)
CONSTANT = SarimaxSpec(type="sarimax", order=(0, 0, 0), trend="c", season_length=1)


def judge_against(past):
    fitted, _ = fit(CONSTANT, Series("a", past), BUDGET)
    return lambda new, level: worst_surprise(
        fitted, Series("a", np.append(past, new)), len(past), level, BUDGET
    )


@pytest.mark.parametrize("count", [1, 24])
def test_quiet_series_fire_at_the_stated_rate_however_many_points_are_new(count):
    rng = np.random.default_rng(0)
    past = rng.normal(size=200)
    judge = judge_against((past - past.mean()) / past.std())
    fired = [judge(rng.normal(size=count), 90) is not None for _ in range(1_500)]
    assert np.mean(fired) == pytest.approx(0.1, abs=0.025)


def test_the_bounds_are_sidaks_and_gaps_are_not_counted():
    surprise = judge_against(np.tile([-1.0, 1.0], 50))([0, np.nan, 4, -9], 99)
    assert (surprise["position"], surprise["value"]) == (103, -9)
    assert surprise["upper"] == pytest.approx(norm.ppf((1 + 0.99 ** (1 / 3)) / 2), rel=1e-3)


def test_a_constant_series_is_surprised_by_any_change_but_not_by_rounding():
    judge = judge_against(np.full(30, 0.1))
    assert judge([0.1 + 1e-16], 99) is None
    assert judge([0.11], 99)["value"] == 0.11
