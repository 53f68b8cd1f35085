import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.seasonal import MSTL, STL, seasonal_decompose
from statsmodels.tsa.stattools import acf, adfuller, kpss, pacf

from tests.api.test_models import AIRLINE

pytestmark = pytest.mark.filterwarnings("ignore:The test statistic is outside")
PASSENGERS = np.array(AIRLINE["values"], dtype=float)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def post(client, series, **options):
    if not isinstance(series, dict):
        series = {"values": [None if np.isnan(value) else float(value) for value in series]}
    return client.post("/v1/diagnose", json={"series": [series], **options})


def diagnose(client, series, **options):
    reply = post(client, series, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()["results"][0]


def close_to(expected, tolerance=1e-7):
    return pytest.approx(np.asarray(expected), abs=tolerance, nan_ok=True)


def floats(numbers):
    return np.array(numbers, dtype=float)


@pytest.mark.parametrize("regression", ["n", "c", "ct", "ctt"])
@pytest.mark.parametrize(
    "values", [PASSENGERS, noise(13), noise(2500).cumsum()], ids=["airline", "tiny", "long"]
)
def test_the_unit_root_tests_match_statsmodels(client, values, regression):
    found = diagnose(client, values, regression=regression)
    statistic, p_value, lags, count, critical, *_ = adfuller(
        values, regression=regression, result_object=False
    )
    assert (found["adf"]["lags"], found["adf"]["observations"]) == (lags, count)
    assert [found["adf"]["statistic"], found["adf"]["p_value"]] == close_to([statistic, p_value])
    assert found["adf"]["critical_values"] == pytest.approx(critical)
    expected = kpss(values, "ct" if "t" in regression else "c", result_object=False)
    assert [found["kpss"][key] for key in ("statistic", "p_value", "lags")] == close_to(
        expected[:3]
    )


def test_liquor_sales_need_one_difference(client, outside_data):
    values = pd.read_csv(outside_data / "files" / "liquor.csv").iloc[:279, -1]
    assert diagnose(client, values)["adf"]["statistic"] == pytest.approx(2.003, abs=5e-4)
    assert diagnose(client, values, d=1)["adf"]["p_value"] == pytest.approx(0.0027, abs=5e-5)


def test_correlations_and_rolling_measures_match_the_libraries_after_differencing(client):
    found = diagnose(client, AIRLINE, transform="log", d=1, D=1, lags=24)
    values = pd.Series(np.log(PASSENGERS)).diff().diff(12)
    known = values.dropna().to_numpy()
    correlations, bounds = acf(known, nlags=24, alpha=0.05, result_object=False)
    assert floats(found["values"]) == close_to(values)
    assert found["acf"]["values"] == close_to(correlations)
    assert found["acf"]["bartlett_band"] == close_to(bounds[:, 1] - correlations)
    assert {1, 12} <= set(found["acf"]["significant_lags"])
    assert found["pacf"]["values"] == close_to(pacf(known, 24, method="ywm"))
    assert found["ljung_box"]["statistic"] == close_to(acorr_ljungbox(known, [24]).iloc[0, 0])
    assert floats(found["rolling"]["mean"]) == close_to(values.rolling(12).mean())
    assert floats(found["rolling"]["deviation"]) == close_to(values.rolling(12).std())


@pytest.mark.parametrize(
    ("method", "reference"),
    [
        ("stl", lambda: STL(PASSENGERS, 12).fit()),
        ("classical", lambda: seasonal_decompose(PASSENGERS, period=12)),
        ("multiplicative", lambda: seasonal_decompose(PASSENGERS, "multiplicative", period=12)),
    ],
)
def test_decompositions_match_statsmodels(client, method, reference):
    found, expected = diagnose(client, AIRLINE, decomposition=method)["decomposition"], reference()
    assert floats(found["trend"]) == close_to(expected.trend)
    assert floats(found["seasonal"]) == close_to(expected.seasonal)
    assert floats(found["remainder"]) == close_to(expected.resid)
    assert min(found["trend_strength"] - 0.2, found["seasonal_strength"]) > 0.7


def test_two_long_seasons_are_told_apart_across_a_gap(client):
    hours = np.arange(1680)
    day, week = 5 * np.sin(hours * np.pi / 12), 3 * np.cos(hours * np.pi / 84)
    values = 50 + day + week + 0.3 * noise(1680)
    expected = MSTL(values, periods=(24, 168)).fit().seasonal
    values[700:730] = np.nan
    found = diagnose(client, values, season_length=[24, 168])["decomposition"]
    for season, truth in zip(found["seasons"], expected.T, strict=True):
        assert np.abs(season["values"] - truth).mean() < 0.1
    total = floats(found["trend"]) + floats(found["seasonal"]) + floats(found["remainder"])
    assert total == close_to(values)


@pytest.mark.parametrize("transform", ["none", "boxcox"])
def test_suggestions_are_what_the_models_choose(client, transform):
    suggested = diagnose(client, AIRLINE, transform=transform, d=1)["suggested"]
    body = {"series": [AIRLINE], "model": {"type": "auto_arima", "transform": transform}}
    model = client.post("/v1/forecast", json=body | {"horizon": 1}).json()["results"][0]["model"]
    assert (suggested["d"], suggested["D"]) == (model["order"][1], model["seasonal_order"][1])
    if transform == "boxcox":
        assert (suggested["boxcox_lambda"], suggested["transform"]) == (
            model["boxcox_lambda"],
            "log",
        )


@pytest.mark.parametrize("seasons", [[1], [7], [52.18], [7, 100]])
def test_the_suggested_differencing_is_auto_arimas_whatever_the_seasons(client, seasons):
    values = noise(500) + 20 * np.sin(np.arange(500) * 2 * np.pi / seasons[-1])
    suggested = diagnose(client, values, season_length=seasons)["suggested"]
    spec = {"type": "auto_arima", "season_length": seasons}
    body = {"series": [{"values": values.tolist()}], "model": spec, "horizon": 1}
    model = client.post("/v1/forecast", json=body).json()["results"][0]["model"]
    assert (suggested["d"], suggested["D"]) == (model["order"][1], model["seasonal_order"][1])


@pytest.mark.parametrize(
    ("values", "options", "phrases"),
    [
        (
            100 + noise(120),
            {"season_length": 12},
            ["is stationary", "like white", "no clear season"],
        ),
        (noise(300).cumsum(), {}, ["not stationary", "d=1 and D=0"]),
        (PASSENGERS, {}, ["strong trend", "strong season of 12", "log transform"]),
        (np.tile([5, 1, 2, 9, 3], 40) + noise(200), {"season_length": 12}, ["every 5 steps"]),
        ([7] * 40, {}, ["constant"]),
        (0.1 * np.arange(40), {"d": 1}, ["constant"]),
        (np.arange(40), {}, ["no noise"]),
        ([1, 5, 2], {}, ["too little"]),
    ],
)
def test_the_summary_says_what_the_series_is_like(client, values, options, phrases):
    summary = diagnose(client, values, **options)["summary"]
    assert [phrase for phrase in phrases if phrase not in summary] == [], summary


def test_a_lone_spike_is_neither_a_trend_nor_a_reason_to_transform(client):
    found = diagnose(client, np.append(100 + noise(71), 1e5))
    assert ("no clear trend" in found["summary"], found["suggested"]["transform"]) == (True, "none")


def test_counts_suggest_a_transform_only_if_their_level_moves(client):
    rng = np.random.default_rng(0)
    steady, rising = rng.poisson(0.4, 700), rng.poisson(np.linspace(0, 100, 700))
    found = [diagnose(client, values)["suggested"]["transform"] for values in (steady, rising)]
    assert found == ["none", "sqrt"]


def test_the_summary_explains_why_a_series_that_is_not_stationary_needs_no_difference(client):
    price = noise(300, 1).cumsum()
    series = {"values": (price + 0.1 * noise(300)).tolist(), "regressors": {"price": list(price)}}
    summary = diagnose(client, series)["summary"]
    assert "not stationary" in summary
    assert "d=0 and D=0 are suggested. That comes from a test of what" in summary


def test_a_long_gap_does_not_hide_that_a_series_keeps_to_its_trend(client):
    values = np.arange(300) + noise(300)
    values[100:200] = np.nan
    found = diagnose(client, values, regression="ct")
    assert (found["stationarity"]["verdict"], found["gaps"]) == ("trend_stationary", 100)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([0, 1, 2, np.nan]) | st.floats(-1e100, 1e100), max_size=30),
    st.fixed_dictionaries(
        {
            "season_length": st.sampled_from([None, 2, 3, 12]),
            "transform": st.sampled_from(["none", "none", "boxcox"]),
            "regression": st.sampled_from(["n", "c", "ct", "ctt"]),
            "decomposition": st.sampled_from(["stl", "classical", "multiplicative"]),
            "d": st.integers(0, 2),
            "D": st.integers(0, 1),
        }
    ),
)
def test_any_series_is_diagnosed_or_refused_with_a_reason(client, values, options):
    reply = post(client, values, **options)
    assert reply.status_code in (200, 422)
    assert "internal_error" not in reply.text
