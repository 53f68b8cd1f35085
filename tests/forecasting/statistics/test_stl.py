import numpy as np

from app.forecasting.budget import Budget
from app.forecasting.statistics import stl
from app.settings import Limits


def test_a_long_series_is_decomposed_in_another_process_to_the_same_numbers(monkeypatch):
    values = np.random.default_rng(0).normal(size=stl.LONGEST_IN_PROCESS + 1)
    with monkeypatch.context() as patch:
        patch.setattr("statsmodels.tsa.seasonal.STL", None)  # Only here, and not there.
        there = stl.trend_and_season(values, 24, 7, Budget(Limits()))
    monkeypatch.setattr(stl, "LONGEST_IN_PROCESS", len(values))
    np.testing.assert_array_equal(there, stl.trend_and_season(values, 24, 7, Budget(Limits())))
