from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from app.forecasting.models import FAMILIES
from app.forecasting.pipeline.batch import forecast_batch
from app.forecasting.pipeline.report import ForecastOptions
from app.schemas.encoding import to_json
from tests.forecasts import MONTHLY, budget, seasonal_series, series_of, spec_of, warning_codes

LOCAL = {"type": "auto", "members": ["local"]}
NAIVE = {"type": "naive"}
DAILY = {"start": "2024-01-01", "frequency": "D"}
WALK = 100 + np.random.default_rng(1).normal(size=200).cumsum()
EVERYTHING = {
    "include": ["total"],
    "quantiles": (0.025, 0.5, 0.9),
    "cumulative": True,
    "aggregate": "QS",
    "above": 130.0,
    "paths": 3,
}
ORDERS = {"sarimax": {"order": [1, 1, 1]}, "sarimax_grid": {"p": [0, 1], "q": [0], "P": [0]}}


def decide(spec, values, horizon, time=None, **options):
    series = series_of(values, **(time or {}))
    options = ForecastOptions(horizon, **options)
    return forecast_batch(spec_of(spec), [series], options, budget())[0].result


def sigma(result):
    return result["metrics"]["sigma2"] ** 0.5


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "pretrained"])
def test_every_family_answers_every_question_consistently(family):
    spec, values = {"type": family} | ORDERS.get(family, {}), seasonal_series(71)
    result = decide(spec, values, 9, MONTHLY, **EVERYTHING)
    steps, sums, quarters = (result[part] for part in ("forecast", "cumulative", "aggregate"))
    for part in (steps, sums, quarters):
        low, median, high = (quantile["values"] for quantile in part["quantiles"])
        assert low == pytest.approx(part["intervals"][1]["lower"])
        assert median == pytest.approx(part["point"])
        assert (np.diff([low, median, high], axis=0) > 0).all()
    assert sums["mean"] == pytest.approx(steps["mean"].cumsum())
    assert sums["intervals"][0]["upper"][0] == pytest.approx(steps["intervals"][0]["upper"][0])
    assert quarters["mean"].sum() == pytest.approx(steps["mean"].sum() + values[-2:].sum())
    assert result["total"]["quantiles"][2]["value"] == pytest.approx(
        sums["quantiles"][2]["values"][-1]
    )
    assert (np.diff(result["crossing"]["probability"]) >= 0).all()
    assert np.shape(result["paths"]) == (3, 9)
    to_json(result)


@pytest.mark.parametrize("spec", [LOCAL, {"type": "ets", "transform": "log"}])
def test_a_step_does_not_depend_on_the_horizon(spec):
    short, long = (decide(spec, seasonal_series(), h, MONTHLY, **EVERYTHING) for h in (6, 40))
    for part, count in (("cumulative", 6), ("aggregate", 2)):
        expected = long[part]["quantiles"][2]["values"][:count]
        assert short[part]["quantiles"][2]["values"] == pytest.approx(expected)
    assert short["crossing"]["probability"] == pytest.approx(long["crossing"]["probability"][:6])
    assert np.array(short["paths"]) == pytest.approx(np.array(long["paths"])[:, :6])


@pytest.mark.parametrize("quantile", [1e-9, 0.1, 0.9, 0.99999])
def test_the_sums_of_a_random_walk_are_exact(quantile):
    result = decide(NAIVE, WALK, 50, DAILY, quantiles=(quantile,), cumulative=True, aggregate="MS")
    steps, score = np.arange(1, 51), NormalDist().inv_cdf(quantile) * sigma(result)
    covariance = np.minimum.outer(steps, steps)
    through = [h * WALK[-1] + score * covariance[:h, :h].sum() ** 0.5 for h in steps]
    assert result["cumulative"]["quantiles"][0]["values"] == pytest.approx(through, rel=1e-9)
    august = 31 * WALK[-1] + score * covariance[13:44, 13:44].sum() ** 0.5
    assert result["aggregate"]["quantiles"][0]["values"][1] == pytest.approx(august, rel=1e-9)


def test_the_sums_of_a_skewed_model_match_a_direct_simulation():
    values, spec = np.exp(WALK / 10), NAIVE | {"transform": "log"}
    result = decide(spec, values, 20, quantiles=(0.1, 0.5, 0.9), cumulative=True)
    shocks = np.random.default_rng(5).normal(0, sigma(result), (50_000, 20))
    sums = (values[-1] * np.exp(shocks.cumsum(axis=1))).cumsum(axis=1)
    for quantile in result["cumulative"]["quantiles"]:
        expected = np.quantile(sums, quantile["quantile"], axis=0)
        assert quantile["values"] == pytest.approx(expected, rel=0.01)


def test_the_sums_of_sparse_demand_are_counts():
    values = np.random.default_rng(2).binomial(1, 0.15, 2_000)
    result = decide({"type": "intermittent"}, values, 28, quantiles=(0.9,), cumulative=True)
    expected = stats.binom.ppf(0.9, np.arange(1, 29), values.mean())
    assert result["cumulative"]["quantiles"][0]["values"] == pytest.approx(expected, abs=1)
    assert result["cumulative"]["intervals"][1]["lower"][:14].tolist() == [0] * 14


@pytest.mark.parametrize(("side", "sign"), [("above", 1), ("below", -1)])
def test_a_crossing_counts_any_earlier_step(side, sign):
    result = decide(NAIVE, WALK, 60, DAILY, **{side: WALK[-1] + sign * 4})
    walks = np.random.default_rng(3).normal(0, sigma(result), (20_000, 60)).cumsum(axis=1)
    crossing, times = result["crossing"], result["forecast"]["timestamps"]
    expected = (np.maximum.accumulate(walks, axis=1) > 4).mean(axis=0)
    assert crossing["probability"] == pytest.approx(expected, abs=0.03)
    assert crossing["likely"] == times[np.searchsorted(crossing["probability"], 0.5)]
    assert crossing["earliest"] < crossing["likely"]
    assert crossing["latest"] is None


def test_a_crossing_without_timestamps_is_a_step_number():
    crossing = decide(LOCAL, np.arange(30.0), 10, above=33.5)["crossing"]
    assert [crossing[name] for name in ("earliest", "likely", "latest")] == [5, 5, 5]


def test_paths_follow_the_intervals_and_differ_between_series():
    one, other = (decide(NAIVE, WALK, 5, {"id": name}, paths=4_000) for name in "ab")
    upper = one["forecast"]["intervals"][0]["upper"]
    assert (np.array(one["paths"]) < upper).mean(axis=0) == pytest.approx([0.9] * 5, abs=0.02)
    ends = [np.array(result["paths"])[:, -1] for result in (one, other)]
    assert abs(np.corrcoef(ends)[0, 1]) < 0.05


def test_without_a_known_spread_there_are_points_but_no_chances():
    result = decide(NAIVE, [5], 3, MONTHLY, **EVERYTHING)
    assert result["cumulative"]["point"].tolist() == [5, 10, 15]
    assert np.isnan(result["cumulative"]["quantiles"][2]["values"]).all()
    assert np.isnan(result["crossing"]["probability"]).all()
    assert result["crossing"]["earliest"] is None


@settings(max_examples=60)
@given(
    st.sampled_from(
        [
            *[("D", slower) for slower in ("W", "W-WED", "MS", "ME", "QS", "YS")],
            *[("h", "D"), ("15min", "h"), ("B", "MS"), ("W-FRI", "QE"), ("MS", "YS-JUL")],
        ]
    ),
    st.sampled_from([None, "Europe/Berlin"]),
    st.integers(2, 90),
    st.integers(1, 90),
)
def test_periods_are_those_of_pandas(frequencies, zone, length, horizon):
    (own, slower), values = frequencies, np.arange(1.0, length + 1)
    zone = zone if own in ("h", "15min") else None
    times = pd.date_range("2024-10-26", periods=length + horizon + 1, freq=own, tz=zone)
    time = {"start": times[0].isoformat(), "frequency": own, "timezone": zone}
    sums = decide(NAIVE, values, horizon, time, aggregate=slower)["aggregate"]
    frame = pd.DataFrame({"mean": np.append(values, [length] * horizon)}, times[:-1])
    frame["ahead"] = np.arange(len(frame)) >= length
    expected = frame.assign(actual=frame["mean"] * ~frame.ahead).resample(slower).sum()
    is_cut = len(pd.Series(0, times).resample(slower).sum()) == len(expected)
    expected = expected[expected.ahead > 0]
    labels = [t.isoformat()[: None if slower == "h" else 10] for t in expected.index]
    assert list(sums["timestamps"]) == labels
    assert sums["mean"] == pytest.approx(expected["mean"].to_numpy())
    assert sums["actual"] == pytest.approx(expected["actual"].to_numpy())
    assert sums["complete"] == [True] * (len(labels) - 1) + [not is_cut]


def test_a_gap_in_the_period_under_way_is_estimated():
    values = np.tile([10.0, 10, 10, 10, 10, 50, 0], 10)
    values[-2] = np.nan
    result = decide({"type": "seasonal_naive"}, values, 21, DAILY, aggregate="MS")
    assert result["aggregate"]["actual"][0] == 110
    assert result["aggregate"]["mean"][0] == pytest.approx(460, rel=0.01)
    assert warning_codes(result) == ["period_gaps"]


@pytest.mark.parametrize("time", [None, MONTHLY])
def test_aggregate_needs_a_faster_series(time):
    assert decide(NAIVE, WALK, 3, time, aggregate="W")["error"]["code"] == "invalid_aggregate"
