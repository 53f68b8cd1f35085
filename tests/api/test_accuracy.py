import numpy as np
import pytest

from tests.api.stored import Stored, month, monthly, wave

WAVE = wave(60)


def test_scores_equal_those_worked_out_from_the_issued_forecasts(each_client, name):
    data = {"a": np.array(WAVE), "b": np.array(WAVE[::-1]) * 3}
    data["a"][[26, 39]], data["b"][40] = np.nan, 900

    def part(key, first, end):
        return [None if np.isnan(value) else value for value in data[key][first:end].tolist()]

    stored = Stored(each_client, name, *(monthly(part(key, 0, 36), key) for key in data))
    stored.define("drift", horizon=4)
    assert stored.accuracy()["overall"]["count"] == 0
    assert stored.accuracy()["overall"]["mae"] is None
    points = []
    for cutoff in (36, 38, 40):
        for result in stored.results():
            y, forecast = data[result["id"]], result["forecast"]
            scale = np.nanmean(np.abs(y[12:cutoff] - y[: cutoff - 12]))
            for step, t in enumerate(range(cutoff, min(cutoff + 4, 42))):
                naive = y[t - 24] if np.isnan(y[t - 12]) else y[t - 12]
                inside = [
                    i["lower"][step] <= y[t] <= i["upper"][step] for i in forecast["intervals"]
                ]
                if not np.isnan(y[t]):
                    errors = forecast["point"][step] - y[t], naive - y[t]
                    points.append((result["id"], step + 1, *errors, scale, *inside))
        for key in data:
            stored.write(cutoff, part(key, cutoff, cutoff + 2), key)
        stored.run()

    def check(score, chosen):
        ours, naive, scale, narrow, wide = np.array([point[2:] for point in chosen]).T
        assert score["count"] == len(chosen)
        assert score["coverage"] == pytest.approx({"80": narrow.mean(), "95": wide.mean()})
        for given, error in ((score, ours), (score["seasonal_naive"], naive)):
            expected = (
                abs(error).mean(),
                (error**2).mean() ** 0.5,
                (abs(error) / scale).mean(),
                error.mean(),
            )
            assert [given[key] for key in ("mae", "rmse", "mase", "bias")] == pytest.approx(
                expected
            )

    accuracy = stored.accuracy()
    check(accuracy["overall"], points)
    assert [score["step"] for score in accuracy["by_step"]] == [1, 2, 3, 4]
    for score in accuracy["by_step"]:
        check(score, [point for point in points if point[1] == score["step"]])
    assert [score["id"] for score in accuracy["worst_series"]] == ["b", "a"]
    for score in accuracy["worst_series"]:
        own = [point for point in points if point[0] == score["id"]]
        check(score, own)
        check(stored.accuracy(id=score["id"])["overall"], own)
    page = stored.accuracy(limit=1, cursor=stored.accuracy(limit=1)["next"])
    assert (page["worst_series"], page["next"]) == (accuracy["worst_series"][1:], None)
    assert stored.accuracy(last_runs=2)["overall"]["count"] == 4


def test_actuals_are_matched_by_id_and_time_however_the_dataset_changes(client, name):
    stored = Stored(client, name, monthly([1, 2, 3]), monthly([7, 7, 7], "b"))
    stored.define()

    def errors():
        return [(score["step"], score["bias"]) for score in stored.accuracy(id="a")["by_step"]]

    stored.write(3, [5])
    assert errors() == [(1, -2)]
    stored.write(-2, [0])
    stored.write(3, [6])
    assert errors() == [(1, -3)]
    stored.replace(monthly([1], "c"), monthly([3, 4, 9], start=month(2)))
    assert errors() == [(1, -1), (2, -6)]
    stored.replace(monthly([4, 9], start=month(4)))
    assert errors() == [(2, -1), (3, -6)]
    stored.replace(monthly(range(200), frequency="D"))
    assert errors() == []


def test_series_without_time_or_scale_and_runs_with_other_levels_are_scored(client, name):
    stored = Stored(client, name, {"id": "a", "values": [5, 5, 5]})
    stored.define(levels=[50])
    stored.define(levels=[90, 50], horizon=1)
    stored.add({"id": "a", "offset": 3, "values": [5, 9]})
    overall = stored.accuracy()["overall"]
    assert (overall["count"], overall["mae"], overall["mase"]) == (2, 2, None)
    assert overall["coverage"] == {"50": 0.5, "90": 1}
    assert client.get(f"{stored.model}/accuracy?id=z").status_code == 404


def test_for_one_origin_and_step_only_the_latest_forecast_counts(client, name):
    stored = Stored(client, name, monthly([1, 2, 3]), monthly([1, 2, 3], "b"))
    stored.define("naive", horizon=3)
    stored.run()
    stored.define("drift", horizon=2)
    stored.write(3, [10], "b")
    stored.run()
    stored.write(3, [10, 10, 10])
    stored.write(4, [10], "b")

    def errors(**query):
        return [(s["step"], s["count"], s["bias"]) for s in stored.accuracy(**query)["by_step"]]

    # Drift took the place of the naive as far as it reached.
    assert errors(id="a") == [(1, 1, 4 - 10), (2, 1, 5 - 10), (3, 1, 3 - 10)]
    # The last run had a new point of b, and so a new origin.
    assert errors(id="b") == [(1, 2, (4 + 13) / 2 - 10), (2, 1, 5 - 10)]

    before = stored.accuracy()
    stored.replace(monthly([1, 2, 3]))
    stored.run()
    stored.write(3, [10, 10, 10])
    assert stored.accuracy()["worst_series"] == [
        s for s in before["worst_series"] if s["id"] == "a"
    ]


def test_issued_forecasts_score_as_a_backtest_of_the_same_origins_does(client, name):
    """The level is so far above the noise that any leeway beyond rounding would hide misses."""
    values = (1e10 + np.array([0] * 14 + WAVE[:9] + [1e9]) ** 0.1).tolist()
    stored = Stored(client, name, monthly(values[:14]))
    stored.define(horizon=2)
    for origin in range(14, 24, 2):
        stored.write(origin, values[origin : origin + 2])
        stored.run("refit")
    backtest = client.post(f"{stored.model}/backtests", json={"windows": 5}).json()
    expected, found = backtest["results"][0]["models"][0]["metrics"], stored.accuracy()["overall"]
    assert found["coverage"]["95"] == 0.9
    assert found["mase"] > 0  # The first origin has a constant past, and so no scale.
    for key, score in expected.items():
        assert found[key] == pytest.approx(score), key
