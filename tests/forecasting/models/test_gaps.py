"""Long and recurring gaps, which are what real outages and closed days look like."""

import numpy as np
import pytest
from statsmodels.tsa.statespace.sarimax import SARIMAX

from app.errors import InvalidInput
from app.forecasting.kernels.autoregression import autoregress
from app.forecasting.pipeline.fitting import fit
from tests.forecasts import budget, coefficients, run, series_of, spec_of

DAILY = {"start": "2018-01-01", "frequency": "D"}
WEEK = np.array([1, 0.9, 0.95, 1, 1.3, 1.6, 1])


def shop(days):
    steps, noise = np.arange(days), np.random.default_rng(0).normal(0, 0.03, days)
    return (200 + 0.1 * steps) * WEEK[steps % 7] * np.exp(noise)


def errors_and_coverage(result, actual):
    ahead, wide = result["forecast"], result["forecast"]["intervals"][1]
    is_inside = (wide["lower"] <= actual) & (actual <= wide["upper"])
    return np.abs(ahead["point"] - actual).mean(), is_inside.mean()


@pytest.mark.parametrize("kind", ["auto", "auto_arima"])
def test_a_year_that_was_not_seen_twice_is_no_season(kind):
    values = shop(1_014)
    values[100:800] = np.nan
    result = run({"type": kind}, values[:1_000], 14, **DAILY)
    error, coverage = errors_and_coverage(result, values[1_000:])
    assert "365" not in str(result["model"].get("members", result["model"]["name"]))
    assert error < 15
    assert coverage > 0.8


def test_a_season_counts_if_its_open_part_was_seen_again():
    weeks = np.arange(182)
    values = (
        100 + 50 * np.sin(2 * np.pi * weeks / 52.18) + np.random.default_rng(0).normal(0, 4, 182)
    )
    values[:157][weeks[:157] % 52.18 > 26] = np.nan
    result = run({}, values[:157], 25, start="2018-01-01", frequency="W-MON")
    assert errors_and_coverage(result, values[157:])[0] < 6


@pytest.mark.parametrize("since", [1, 12, 30])
def test_auto_remembers_the_time_before_a_long_outage(since):
    steps = np.arange(7_248)
    values = 500 + 100 * np.sin(steps * np.pi / 12) + np.random.default_rng(0).normal(0, 5, 7_248)
    values[2_500 : 7_200 - since] = np.nan
    result = run({}, values[:7_200], 48, start="2018-01-01", frequency="h")
    error, coverage = errors_and_coverage(result, values[7_200:])
    assert error < 5
    assert coverage > 0.9


@pytest.mark.parametrize(
    "spec", [{}, {"type": "theta"}, {"type": "ets", "trend": "add"}, {"type": "autoreg", "lags": 3}]
)
def test_the_change_across_a_gap_is_not_one_step(spec):
    walk = 1_000 + np.random.default_rng(0).normal(size=1_203).cumsum()
    walk[300:1_200], walk[1_200:] = np.nan, walk[1_200:] - walk[1_200] + walk[299] + 80
    ahead = run(spec | {"season_length": 1}, walk, 10)["forecast"]
    assert ahead["point"][0] == pytest.approx(walk[-1], abs=4)
    assert ahead["intervals"][1]["upper"][0] - ahead["point"][0] == pytest.approx(1.96, abs=0.8)


def test_simple_smoothing_with_gaps_is_the_kalman_filter_of_its_arima():
    rng = np.random.default_rng(1)
    values = 50 + 0.5 * rng.normal(size=300).cumsum() + rng.normal(size=300)
    values[[120, 200, 201, 202, 230, *range(260, 295)]] = np.nan
    spec = {"type": "ets", "error": "add", "trend": "none", "season_length": 1}
    result = run(spec, values, 3, ["fitted"])
    model = SARIMAX(values, order=(0, 1, 1))
    model.ssm.tolerance = 0
    exact = model.filter([coefficients(result)["alpha"] - 1, result["metrics"]["sigma2"]])
    assert result["fitted"]["values"][100:] == pytest.approx(exact.fittedvalues[100:])
    assert result["forecast"]["point"] == pytest.approx(exact.forecast(3))


@pytest.mark.parametrize("gap", [1, 2, 40])
def test_an_autoregression_goes_on_after_a_gap_as_a_kalman_filter_does(gap):
    values, weights = np.random.default_rng(0).normal(size=2_500), np.array([0.5, -0.2, 0.6])
    values[-gap - 1 : -1] = np.nan
    expected, variances, _ = autoregress(values, np.array([1, 2, 3]), weights, np.zeros(2_505))
    model = SARIMAX(values, order=(3, 0, 0))
    model.ssm.tolerance = 0
    exact = model.filter([*weights, 1]).get_prediction(3, 2_504)
    assert expected[3:] == pytest.approx(exact.predicted_mean)
    assert variances[3:2_500] == pytest.approx(exact.var_pred_mean[:-5])


def test_autoreg_does_not_take_the_rising_end_of_a_week_for_growth():
    values = shop(1_028)
    values[6::7] = np.nan
    point = run({"type": "autoreg"}, values[:1_000], 28, **DAILY)["forecast"]["point"]
    assert np.nanmean(np.abs(point - values[1_000:])) < 15
    spec, series = spec_of({"type": "autoreg", "lags": 1}), series_of(values, **DAILY)
    complete = fit(spec, series_of(shop(300), **DAILY), budget())[0]
    with pytest.raises(InvalidInput, match="does not hold after the gaps"):
        complete.refit(series, budget())
    refused = run({"type": "autoreg", "lags": 1}, values[:1_000], 28, **DAILY)
    assert "does not hold after the gaps" in refused["error"]["message"]
