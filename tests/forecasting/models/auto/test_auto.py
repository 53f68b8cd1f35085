import numpy as np
import pandas as pd
import pytest

from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.report import ForecastOptions, report
from tests.forecasts import (
    MONTHLY,
    budget,
    coefficients,
    run,
    seasonal_series,
    series_of,
    spec_of,
    warning_codes,
)

AUTO = {"type": "auto"}
HOURLY = {"start": "2024-01-01T00:00:00", "frequency": "h"}
DAILY = {"start": "2021-01-01", "frequency": "D"}
automatic = pytest.mark.parametrize("spec", [AUTO, {"type": "auto_arima"}])


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def working_hours(length):
    hours = np.arange(length)
    return 50 + 10 * np.sin(hours * np.pi / 12) + 15 * (hours // 24 % 7 < 5)


def test_the_members_are_listed_with_weights_that_add_up():
    members = run({}, seasonal_series(), **MONTHLY)["model"]["members"]
    assert {member["type"] for member in members} == {"sarimax", "ets", "theta"}
    assert sum(member["weight"] for member in members) == pytest.approx(1)


@automatic
def test_a_daily_and_a_weekly_season_are_both_forecast(spec):
    truth = working_hours(7 * 168)
    result = run(spec, truth[:-168] + noise(6 * 168), 168, ["components"], **HOURLY)
    assert np.abs(result["forecast"]["point"] - truth[-168:]).mean() < 1
    assert np.ptp(result["components"]["seasons"]["168"]) > 10
    assert warning_codes(result) == ([] if spec == AUTO else ["fourier_seasons"])


@automatic
def test_a_season_of_52_18_weeks_does_not_drift(spec):
    truth = 100 + 20 * np.sin(np.arange(1_100) * 2 * np.pi / 52.18) ** 3
    result = run(spec, truth[:-52] + noise(1_048), 52, start="2004-01-04", frequency="W")
    assert np.abs(result["forecast"]["point"] - truth[-52:]).mean() < 1


def test_intervals_of_a_steady_series_stay_narrow_far_ahead():
    values = 20 + 5 * np.sin(np.arange(2_500) * 2 * np.pi / 365.25) + noise(2_500)
    wide = run(AUTO, values, 365, **DAILY)["forecast"]["intervals"][1]
    assert 3 < np.mean((wide["upper"] - wide["lower"])[-30:]) < 6.5


@automatic
@pytest.mark.parametrize("start", ["2024-02-26", "2024-03-10", "2024-09-23", "2024-10-06"])
def test_a_daily_pattern_follows_the_local_clock(spec, start):
    times = pd.date_range(start, periods=38 * 24, freq="h", tz="Europe/Berlin")
    truth = 20 + 30.0 * times.hour.isin([8, 9, 17])
    fields = {"start": start, "frequency": "h", "timezone": "Europe/Berlin"}
    result = run(spec, truth[:-144] + noise(32 * 24), 144, ["total"], **fields)
    assert np.abs(result["forecast"]["point"] - truth[-144:]).max() < 5


@automatic
def test_each_holiday_has_its_own_effect(spec):
    days = pd.date_range("2021-01-01", "2024-12-31")
    truth = 100 + 10.0 * (days.day_of_week > 4) - 60 * (days.strftime("%m-%d") == "12-25")
    values = truth[:-14] + noise(len(days) - 14)
    result = run(spec | {"holidays": "DE-BY"}, values, 14, ["components"], **DAILY)
    assert coefficients(result)["Christmas Day"] == pytest.approx(-60, abs=3)
    assert coefficients(result).get("Epiphany", 0) == pytest.approx(0, abs=3)
    assert result["forecast"]["point"] == pytest.approx(truth[-14:], abs=5)
    assert result["components"]["holidays"]["Christmas Day"][7] == pytest.approx(-60, abs=5)


def test_a_holiday_counts_through_its_hours_and_in_its_week():
    hours = pd.date_range("2024-01-01", "2024-07-31", freq="h")
    dip = 20 * (hours.strftime("%m-%d") == "07-04")
    hourly = run({"holidays": "US"}, working_hours(len(hours)) - dip + noise(len(hours)), **HOURLY)
    assert coefficients(hourly)["Independence Day"] == pytest.approx(-20, abs=1.5)

    sundays = pd.date_range("2020-01-05", periods=200, freq="W")
    peak = (
        40
        * ((sundays - pd.Timedelta(days=3)).month == 11)
        * ((sundays - pd.Timedelta(days=24)).month == 11)
        * ((sundays - pd.Timedelta(days=31)).month == 10)
    )
    weekly = run({"holidays": "US"}, 100 + peak + noise(200), start="2020-01-05", frequency="W")
    assert coefficients(weekly)["Thanksgiving Day"] == pytest.approx(40, abs=3)


def test_holidays_need_a_known_place_and_dates():
    with pytest.raises(ValueError, match="XX"):
        spec_of({"holidays": "XX"})
    result = run({"holidays": "US"}, seasonal_series(), start="1950-01-01", frequency="YS")
    assert result["error"]["code"] == "holidays_need_dates"


@pytest.mark.parametrize("position", [0, 30, 61, 92, 94])
@pytest.mark.parametrize("size", [20, -20, 1e5])
def test_a_spike_is_reported_and_moves_the_forecast_by_under_a_deviation(position, size):
    clean = seasonal_series(96)
    dirty = clean + size * (np.arange(96) == position)
    before, after = (run(AUTO, values, 12, ["anomalies"], **MONTHLY) for values in (clean, dirty))
    assert after["forecast"]["point"] == pytest.approx(before["forecast"]["point"], abs=2)
    ((kind, at, found),) = [(a["kind"], a["position"], a["size"]) for a in after["anomalies"]]
    assert (kind, at, found, before["anomalies"]) == (
        "spike",
        position,
        pytest.approx(size, abs=7),
        [],
    )


@pytest.mark.parametrize("position", [20, 60, 88])
def test_a_level_shift_is_reported_and_not_taken_for_a_trend(position):
    clean = seasonal_series(96)
    dirty = clean + 30 * (np.arange(96) >= position)
    before, after = (run(AUTO, values, 12, ["anomalies"], **MONTHLY) for values in (clean, dirty))
    assert after["forecast"]["point"] == pytest.approx(before["forecast"]["point"] + 30, abs=3)
    assert [(a["kind"], a["position"]) for a in after["anomalies"]] == [("level_shift", position)]


def test_a_peak_that_comes_every_year_is_no_anomaly():
    values = seasonal_series(48) + 90 * (np.arange(48) % 12 == 11)
    result = run(AUTO, values, 12, ["anomalies"], **MONTHLY)
    assert (result["anomalies"], result["forecast"]["point"][11] > 190) == ([], True)


def test_a_launch_and_an_end_are_recognised():
    launched = np.concatenate([np.zeros(50), 40 + noise(20)])
    assert run(AUTO, launched, **MONTHLY)["forecast"]["point"] == pytest.approx([40] * 6, abs=2)
    ended = np.concatenate([seasonal_series(50), np.zeros(10)])
    assert run(AUTO, ended, **MONTHLY)["forecast"]["point"].tolist() == [0] * 6


def test_sunshine_is_not_sparse_demand():
    sun = np.maximum(np.sin(np.arange(24 * 31) * np.pi / 12) - 0.2, 0) * 100
    result = run(AUTO, (sun * (1 + 0.1 * noise(len(sun))))[:-24], 24, **HOURLY)
    assert result["forecast"]["point"] == pytest.approx(sun[-24:], abs=8)


def test_sparse_demand_gets_whole_quantiles_that_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        demand = (rng.random(116) < 0.25) * (1 + rng.poisson(3, 116))
        result = run(AUTO, demand[:104], 12, start="2020-01-05", frequency="W")
        wide = result["forecast"]["intervals"][1]
        assert result["model"]["members"][0]["type"] == "intermittent"
        assert (wide["lower"].max(), (wide["upper"] % 1).max()) == (0, 0)
        covered.append(demand[104:] <= wide["upper"])
    assert 0.95 <= np.mean(covered) < 0.995


def test_totals_of_a_random_walk_cover_as_stated():
    covered = []
    for seed in range(300):
        walk = 300 + 5 * noise(132, seed).cumsum()
        intervals = run(AUTO, walk[:120], 12, ["total"], **MONTHLY)["total"]["intervals"]
        covered.append(
            [bounds["lower"] <= walk[120:].sum() <= bounds["upper"] for bounds in intervals]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.8, 0.95], abs=0.04)


def test_a_model_of_long_seasons_survives_storage_gaps_and_new_zeros():
    values = working_hours(6 * 168) + noise(6 * 168)
    values[[5, 400, 401]], values[-30] = np.nan, 0
    series = series_of(values, timezone="Europe/Berlin", **HOURLY)
    fitted = FittedModel.from_record(fit(spec_of(AUTO), series.head(900), budget())[0].to_record())
    for model in (fitted, fitted.refit(series, budget())):
        point = report(model, series, ForecastOptions(24), budget())["forecast"]["point"]
        assert np.abs(point - working_hours(24)).mean() < 5


def test_auto_arima_without_a_seasonal_difference_leaves_a_long_season_to_fourier_terms():
    spec = {"type": "auto_arima", "D": 0, "season_length": 400}
    assert run(spec, seasonal_series(2_000, 400))["model"]["name"].endswith("Fourier[400]")


def promoted(values, flags):
    regressors = {"flag": flags[:-14].tolist()}, {"flag": flags[-14:].tolist()}
    given = dict(zip(("regressors", "future_regressors"), regressors, strict=True))
    return run({}, values[:-14], 14, start="2021-01-01", frequency="D", **given)


def test_a_launch_and_an_end_are_recognised_beside_regressors():
    days = np.arange(600)
    flags = 1.0 * (days % 23 < 3)
    sales = np.random.default_rng(0).normal(200 + 120 * flags, 10)
    ended, launched = promoted(sales * (days < 450), flags), promoted(sales * (days > 450), flags)
    assert not ended["forecast"]["mean"].any()
    assert coefficients(launched)["flag"] == pytest.approx(120, abs=8)


def test_zeros_that_a_regressor_explains_are_no_end():
    days = np.arange(600)
    in_stock = 1.0 * ((days < 500) | (days >= 586))
    sales = in_stock * np.random.default_rng(0).normal(200, 10, 600)
    assert promoted(sales, in_stock)["forecast"]["point"] == pytest.approx([200] * 14, abs=10)


@pytest.mark.parametrize("lift", [0, 3])
def test_sparse_demand_keeps_only_regressors_that_matter(lift):
    flags = 1.0 * (np.arange(600) % 23 < 3)
    result = promoted(np.random.default_rng(0).poisson(0.2 + lift * flags), flags)
    local = [one["name"] for one in result["model"]["members"] if one["member"] == "local"]
    assert local == ["Intermittent demand"]
    assert coefficients(result).get("flag", 0) == pytest.approx(lift, abs=0.5)


@pytest.mark.parametrize("last", [0, 300])
def test_a_wild_last_point_is_left_out_of_the_forecast_but_not_of_its_interval(last):
    values = seasonal_series(64)
    result = run({}, np.append(values[:60], last), 3, ["anomalies"], **MONTHLY)
    wide = result["forecast"]["intervals"][1]
    assert [(found["kind"], found["position"]) for found in result["anomalies"]] == [("spike", 60)]
    assert result["forecast"]["point"] == pytest.approx(values[61:], abs=6)
    assert wide["lower"][0] - 10 <= last <= wide["upper"][0]


@pytest.mark.parametrize(
    "values",
    [np.exp(0.4 * np.arange(30)), np.r_[seasonal_series(60), 150, 220, 400, 900], [5] * 40 + [8]],
)
def test_a_take_off_or_a_step_does_not_end_on_a_spike(values):
    assert not run({"season_length": 1}, values, 3, ["anomalies"])["anomalies"]


def test_a_closure_that_a_regressor_explains_is_no_end_beside_closed_sundays():
    days = np.arange(814)
    is_open = 1.0 * ((days < 779) | (days >= 800))
    sales = is_open * (days % 7 < 6) * np.random.default_rng(0).normal(100, 5, 814)
    assert promoted(sales, is_open)["forecast"]["mean"].sum() == pytest.approx(1_200, rel=0.1)


@pytest.mark.parametrize(("frequency", "season"), [("W-MON", 52.18), ("D", 365.25)])
@pytest.mark.parametrize(("years", "phase"), [(2.1, np.pi), (1.6, 0)])
def test_a_summer_product_comes_back_after_its_winter(frequency, season, years, phase):
    n, horizon = round(years * season), round(season)
    angles = 2 * np.pi * np.arange(n + horizon) / season + phase
    sales = np.random.default_rng(0).poisson(100 * np.maximum(np.cos(angles) - 0.3, 0))
    result = run({}, sales[:n], horizon, start="2018-01-01", frequency=frequency)
    assert result["forecast"]["point"].sum() == pytest.approx(sales[n:].sum(), rel=0.15)


def test_a_season_that_plainly_repeats_is_used_before_its_second_cycle_ends():
    values = seasonal_series(32, noise=1)
    result = run({}, values[:20], 12, **MONTHLY)
    assert result["model"]["name"] == "Seasonal naive[12] with drift"
    assert coefficients(result)["drift"] == pytest.approx(0.3, abs=0.1)
    assert np.abs(result["forecast"]["point"] - values[20:]).mean() < 2.5


def test_two_years_of_weeks_do_not_make_the_intervals_sure_of_their_noise():
    rng, held = np.random.default_rng(0), []
    for _ in range(20):
        values = 200 + np.resize(rng.normal(0, 20, 52), 130) + rng.normal(0, 4, 130)
        wide = run({"season_length": 52}, values[:104], 26)["forecast"]["intervals"][1]
        held.append((wide["lower"] < values[104:]) & (values[104:] < wide["upper"]))
    assert np.mean(held) > 0.92
