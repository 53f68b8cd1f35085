import numpy as np
import pandas as pd
import pytest

from tests.forecasts import coefficients, run, warning_codes

DAILY = {"start": "2022-01-03", "frequency": "D"}


def with_regressors(spec, values, horizon, include=(), **columns):
    n = len(values)
    past = {name: np.asarray(column)[:n].tolist() for name, column in columns.items()}
    future = {name: np.asarray(column)[n:].tolist() for name, column in columns.items()}
    return run(spec, values, horizon, include, regressors=past, future_regressors=future, **DAILY)


@pytest.mark.parametrize(
    "spec", [{}, {"transform": "log"}, {"type": "sarimax", "transform": "log"}]
)
def test_a_forecast_is_explained_as_a_usual_baseline_and_an_uplift(spec):
    rng = np.random.default_rng(0)
    price = np.append(rng.choice([10, 10, 10, 9, 8], 300), [10, 8])
    values = 100 * (price[:300] / 10) ** -2 * rng.lognormal(0, 0.03, 300)
    parts = with_regressors(spec, values, 2, ["components"], price=price)["components"]
    assert parts["trend"] == pytest.approx([100, 100], abs=4)
    assert parts["regressors"]["price"] == pytest.approx([0, 56.25], abs=4)
    assert parts["adjustment"] == pytest.approx([0, 0], abs=1e-6)


def test_each_dropped_regressor_is_named_with_the_reason():
    rng = np.random.default_rng(1)
    flag, noise = 1.0 * (rng.random(203) < 0.2), rng.normal(size=203)
    values = rng.normal(100 + 30 * flag[:200], 3)
    result = with_regressors({}, values, 3, flag=flag, again=flag, noise=noise, same=np.ones(203))
    assert [warning["message"].partition(",")[0] for warning in result["warnings"]] == [
        "'again' repeats what the model's other terms say",
        "'noise' has no clear effect",
        "'same' is constant",
    ]


@pytest.mark.parametrize("kind", ["auto", "auto_arima"])
def test_a_regressor_that_repeats_the_target_is_pointed_out(kind):
    values = np.random.default_rng(0).normal(100, 9, 63)
    result = with_regressors({"type": kind}, values[:60], 3, revenue=2.5 * values)
    assert "regressor_repeats_target" in warning_codes(result)


def test_calendar_effects_closures_and_outages_are_reported():
    days = pd.date_range("2022-01-03", periods=640)
    truth = 100 * (1 + (days.day == 1)) * (days.day_of_week != 6)
    values = (truth * np.random.default_rng(0).lognormal(0, 0.04, 640))[:610]
    values[302:315] = 0
    result = run({}, values, 30, ["components"], **DAILY)
    model, first = result["model"], int(np.flatnonzero(days[610:].day == 1)[0])
    assert [row["relative"] for row in model["coefficients"]] == pytest.approx([1], abs=0.06)
    assert list(result["components"]["holidays"]) == ["Day 1 of the month"]
    assert (model["closed"], model["season_length"]) == (["Sundays"], (7.0,))
    assert [(one["position"], one["length"]) for one in model["set_aside"]] == [(302, 13)]
    assert days[610 + first].day_of_week == 6
    assert result["forecast"]["intervals"][1]["upper"][first] == 0


def test_a_holiday_on_which_the_shop_is_shut_is_exactly_zero_and_explained():
    days = pd.date_range("2022-01-03", "2024-12-28")
    is_open = days.strftime("%m-%d") != "12-25"
    values = (is_open * np.random.default_rng(0).normal(100, 4, len(days)))[:-7]
    result = run({"holidays": "DE"}, values, 7, ["components"], **DAILY)
    assert result["forecast"]["mean"] == pytest.approx(100 * is_open[-7:], rel=0.04)
    assert result["components"]["holidays"]["Christmas Day"][3] == pytest.approx(-100, abs=4)
    assert result["components"]["trend"] == pytest.approx([100] * 7, abs=4)


@pytest.mark.parametrize(("frequency", "length", "season"), [("D", 800, 7), ("W", 160, 52.18)])
def test_a_series_without_calendar_effects_is_seldom_given_one(frequency, length, season):
    rng, given = np.random.default_rng(0), 0
    for _ in range(50):
        shape = 1 + 0.2 * np.sin(2 * np.pi * np.arange(length) / season + rng.uniform(0, 6))
        values = 100 * shape * rng.lognormal(0, rng.uniform(0.03, 0.4), length)
        result = run({"holidays": "US"}, values, 1, start="2021-01-03", frequency=frequency)
        given += bool(coefficients(result))
    assert given <= 3


def test_a_nightly_job_that_starts_a_little_early_or_late_is_no_anomaly():
    rng = np.random.default_rng(0)
    load = rng.normal(20, 1, (21, 288))
    load[np.arange(21), rng.integers(37, 45, 21)] += 60
    fields = {"start": "2024-01-01T00:00:00", "frequency": "5min"}
    assert len(run({}, load.ravel(), 1, ["anomalies"], **fields)["anomalies"]) <= 1


def test_only_the_seasons_that_were_used_are_reported():
    values = np.random.default_rng(0).normal(100, 4, 200)
    assert run({}, values, 1, **DAILY)["model"]["season_length"] == (7.0,)


def test_a_regressor_of_zeros_changes_nothing_on_huge_values():
    random = np.random.default_rng(0)
    promotion = (random.random(106) < 0.3) * 1.0
    values = 1e40 * (random.normal(0, 1, 100) + 10 * promotion[:100])

    def points(**more):
        result = with_regressors({"members": ["local"]}, values, 6, promotion=promotion, **more)
        return result["forecast"]["point"]

    np.testing.assert_allclose(points(never=np.zeros(106)), points())
    np.testing.assert_allclose(np.divide(points(), 1e40), 10 * promotion[100:], atol=1)
