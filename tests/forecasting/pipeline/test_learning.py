"""What learning across series may change in a forecast, and what it may not."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app.errors import InvalidInput
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.learning import MOST_POINTS, MOST_SERIES, Learned, learn, sample_of
from app.forecasting.pipeline.report import ForecastOptions, report
from tests.forecasts import MONTHLY, budget, seasonal_series, series_of, spec_of
from tests.panels import (
    AUTO,
    GLOBAL,
    LOCAL,
    daily,
    forecast_panel,
    member_weights,
    sales,
    shops,
    table_of,
)

SHOPS = shops(sales())


@pytest.fixture(scope="module")
def usual():
    return forecast_panel(AUTO, SHOPS)


@pytest.fixture(scope="module")
def learned():
    return learn(spec_of(AUTO), SHOPS, budget())


def tables(results, steps=14):
    return np.array([table_of(results[shop.id])[:, :steps] for shop in SHOPS])


def test_neither_the_order_of_the_series_nor_the_threads_matter(usual):
    assert_array_equal(tables(forecast_panel(AUTO, SHOPS[::-1], threads=2)), tables(usual))


def test_a_step_does_not_depend_on_the_horizon_even_beyond_the_reach(usual):
    longer, longest = (forecast_panel(AUTO, SHOPS, horizon) for horizon in (50, 120))
    assert_allclose(tables(longer), tables(usual), rtol=1e-10)
    assert_allclose(tables(longest, 50), tables(longer, 50), rtol=1e-10)


def test_each_series_may_have_units_of_its_own(usual):
    factors = 10.0 ** np.arange(-6, 18, 3)
    scaled = forecast_panel(AUTO, shops(sales() * factors[:, np.newaxis]))
    assert_allclose(tables(scaled) / factors[:, np.newaxis, np.newaxis], tables(usual), rtol=0.01)


def test_neither_a_bad_series_nor_another_frequency_disturbs_the_rest(usual):
    months = [series_of(seasonal_series(seed=i), id=f"m{i}", **MONTHLY) for i in range(7)]
    results = forecast_panel(AUTO, [daily(np.full(9, np.nan), "empty"), *months, *SHOPS])
    assert results["empty"]["error"]["code"] == "no_values"
    assert "global" in member_weights(results["m0"])
    assert_array_equal(tables(results), tables(usual))


def test_the_weights_of_the_members_add_up(usual):
    for result in usual.values():
        weights = member_weights(result)
        assert weights.keys() == {"local", "global"}
        assert min(weights.values()) > 0
        assert sum(weights.values()) == pytest.approx(1)


def test_the_local_member_alone_makes_a_series_independent(usual):
    among, alone = (forecast_panel(LOCAL, series)["shop0"] for series in (SHOPS, SHOPS[:1]))
    assert member_weights(among) == {"local": pytest.approx(1)}
    assert_array_equal(table_of(among), table_of(alone))
    assert not np.allclose(table_of(among), table_of(usual["shop0"]))


def test_with_too_little_data_global_refuses_and_auto_goes_without_it():
    few = shops(sales(2, 25))
    assert {r["error"]["code"] for r in forecast_panel(GLOBAL, few).values()} == {"too_short"}
    assert member_weights(forecast_panel(AUTO, few)["shop0"]).keys() == {"local"}


def test_what_was_learned_survives_its_record(usual, learned):
    restored, spec, shop = Learned.from_record(learned.to_record()), spec_of(AUTO), SHOPS[0]
    assert restored.to_record() == learned.to_record()
    record = learned.completed(spec, fit(spec, shop, budget())[0], shop, budget()).to_record()
    assert len(record) < len(learned.to_record()) / 20  # A series' record does not repeat it.
    fitted = restored.joined(FittedModel.from_record(record), shop)
    result = report(fitted, shop, ForecastOptions(14), budget())
    assert_array_equal(table_of(result), table_of(usual[shop.id]))


def test_it_is_stale_once_the_data_has_grown_or_drifted(learned):
    def with_values(change):
        return [replace(shop, values=change(shop.values)) for shop in SHOPS]

    assert not learned.is_stale(with_values(lambda values: np.r_[values, values[-7]]))
    assert learned.is_stale(with_values(lambda values: np.r_[values, values[-14:]]))
    assert learned.is_stale(with_values(lambda values: 2 * values))
    assert learned.is_stale(shops(sales(), "other"))


def test_the_sample_is_bounded_and_the_same_in_any_order():
    ids = [f"s{i}" for i in range(2 * MOST_SERIES)]
    forwards, backwards = (
        [order[i] for i in sample_of(order, [9] * len(ids))] for order in (ids, ids[::-1])
    )
    assert forwards == backwards
    assert len(forwards) == MOST_SERIES
    assert len(sample_of(ids, [MOST_POINTS // 10] * len(ids))) == 10


def test_without_openmp_the_error_says_what_to_install(monkeypatch):
    class NoOpenMP:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [NoOpenMP(), *sys.meta_path])
    with pytest.raises(InvalidInput, match="libgomp1"):
        learn(spec_of(AUTO), SHOPS, budget())
