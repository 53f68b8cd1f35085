"""Forecasts with the global member, against the truth that the panels were made from."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import poisson

from app.forecasting.pipeline.batch import forecast_batch
from app.forecasting.pipeline.report import ForecastOptions, report
from tests.forecasts import budget, spec_of
from tests.panels import (
    AUTO,
    GLOBAL,
    LENGTH,
    LOCAL,
    WEEK,
    daily,
    forecast_panel,
    member_weights,
    sales,
    shops,
    table_of,
)

both_types = pytest.mark.parametrize("spec", [AUTO, GLOBAL], ids=["auto", "global"])


def test_a_new_item_borrows_the_week_of_those_like_it():
    weeks, series = {"shop": WEEK, "canteen": np.array([0.7, 0.8, 0.9, 1, 0.8, 0.2, 0.2])}, []
    for seed, (kind, week) in enumerate(weeks.items()):
        attributes = {"kind": kind}
        series += shops(sales(12, week=week, seed=seed), kind, attributes=attributes)
        # Their first three days are the same, so only the attribute tells them apart.
        series.append(daily(100 * week[:3], f"new {kind}", LENGTH - 7, attributes=attributes))
    pooled, alone = forecast_panel(AUTO, series), forecast_panel(LOCAL, series[12::13])
    for kind, week in weeks.items():
        truth = 100 * np.resize(np.roll(week, -3), 14)
        ours, local = (results[f"new {kind}"]["forecast"]["point"] for results in (pooled, alone))
        assert np.corrcoef(ours, truth)[0, 1] > 0.6
        assert np.abs(ours - truth).mean() < 0.75 * np.abs(local - truth).mean()
    shop, canteen = (pooled[f"new {kind}"]["forecast"]["point"] for kind in weeks)
    assert shop[2] > 2 * canteen[2]  # Saturday.


@both_types
def test_a_closed_day_stays_zero_among_shops_that_open(spec):
    rows = sales()
    rows[0, 5::7] = 0
    result = forecast_panel(spec, shops(rows), horizon=70)["shop0"]
    table, is_closed = table_of(result), np.arange(70) % 7 == 5
    assert member_weights(result)["global"] > 0
    assert not table[:, is_closed].any()
    assert (table[2, ~is_closed] > 0).all()


@both_types
def test_components_and_a_what_if_show_a_promotion(spec):
    """It adds a half. Only the first shop's next Tuesday is looked at."""
    flags = 1.0 * (np.random.default_rng(1).random((8, LENGTH)) < 0.2)
    future, rows = {"promotion": np.array([0.0, 1, 0, 0, 0, 0, 0])}, sales()
    series = [
        daily(row * (1 + flag / 2), f"s{i}", regressors={"promotion": flag.tolist()})
        for i, (row, flag) in enumerate(zip(rows, flags, strict=True))
    ]
    series = [item.with_future(future) for item in series]
    options = ForecastOptions(7, include=("components",))
    fitted, result = forecast_batch(spec_of(spec), series, options, budget())[0]
    parts, point = result["components"], result["forecast"]["point"]
    uplift, plain = parts["regressors"]["promotion"], rows[0, 1::7].mean()
    assert uplift[1] == pytest.approx(plain / 2, rel=0.35)
    # The adjustment is left out, since it is defined as whatever remains.
    assert_allclose(parts["trend"] + parts["seasons"]["7"] + uplift, point, rtol=0.02)

    without = series[0].with_future({"promotion": np.zeros(7)})
    what_if = report(fitted, without, ForecastOptions(7), budget())["forecast"]["point"]
    assert_allclose(what_if, point - uplift, rtol=0.02)
    assert what_if[1] == pytest.approx(plain, rel=0.1)


AWKWARD = {
    "ordinary": lambda values, rng: values,
    "gaps": lambda values, rng: np.where(rng.random(len(values)) < 0.6, np.nan, values),
    "ends in gaps": lambda values, rng: np.r_[values, np.full(60, np.nan)],
    "only gaps": lambda values, rng: values * np.nan,
    "sparse": lambda values, rng: values.round() * (rng.random(len(values)) < 0.1),
    "zeros": lambda values, rng: 0 * values,
    "constant": lambda values, rng: 0 * values + 7,
    "signed": lambda values, rng: values - values.mean(),
    "negative": lambda values, rng: -values,
    "huge": lambda values, rng: 1e95 * values,
    "tiny": lambda values, rng: 1e-95 * values,
    "one spike": lambda values, rng: np.r_[values[:-1], 1e12],
}
awkward_series = st.tuples(st.sampled_from(list(AWKWARD)), st.sampled_from([70, 1, 2, 4, 9, 30]))


@settings(max_examples=20)
@given(
    st.lists(awkward_series, min_size=2, max_size=7),
    st.sampled_from([GLOBAL, AUTO | {"members": ["local", "global"]}]),
)
def test_an_awkward_panel_gives_ordered_numbers_or_a_clear_refusal(kinds, spec):
    rng = np.random.default_rng(0)
    rows = [AWKWARD[kind](sales(1, n, seed=i)[0], rng) for i, (kind, n) in enumerate(kinds)]
    for row, result in zip(rows, forecast_panel(spec, shops(rows), 50).values(), strict=True):
        if "error" in result:
            expected = "no_values" if np.isnan(row).all() else "too_short"
            assert result["error"]["code"] == expected, result["error"]
            continue
        table = table_of(result)
        assert np.isfinite(table[[2, 5]]).all()
        if np.isfinite(row).sum() > 1:  # One point gives no interval.
            assert np.isfinite(table).all()
            assert (np.diff(table[:5], axis=0) >= -1e-12 * np.abs(table[:5]).max()).all()
        assert np.nanmin(row) < 0 or np.nanmin(table) >= 0


@both_types
@pytest.mark.parametrize("rate", [0.6, 5])
def test_counts_keep_their_mean_and_their_far_tail(spec, rate):
    rows = np.random.default_rng(0).poisson(rate, (60, 200)).astype(float)
    options = ForecastOptions(14, quantiles=(0.999,))
    outcomes = forecast_batch(spec_of(spec), shops(rows), options, budget(), keep_models=False)
    forecasts = [result["forecast"] for _, result in outcomes]
    assert np.mean([one["mean"] for one in forecasts]) == pytest.approx(rate, rel=0.06)
    highest = np.mean([one["quantiles"][0]["values"] for one in forecasts])
    assert highest == pytest.approx(poisson.ppf(0.999, rate), rel=0.25)


def test_sparse_series_in_the_pool_do_not_move_the_mean_of_steady_ones():
    rng = np.random.default_rng(0)
    sparse = (rng.random((30, 200)) < 0.005) * 500.0 + (np.arange(200) == 0)
    results = forecast_panel(GLOBAL, shops(np.r_[rng.normal(100, 3, (30, 200)), sparse]))
    means = [results[f"shop{i}"]["forecast"]["mean"] for i in range(30)]
    assert np.mean(means) == pytest.approx(100, abs=1)
