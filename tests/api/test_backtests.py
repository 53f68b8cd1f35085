import numpy as np
import pytest
from statsmodels.tsa.arima.model import ARIMA

RISING = 0.5 * np.arange(150) + np.random.RandomState(42).normal(0, 1, 150)
ARIMA_111 = {"type": "sarimax", "order": [1, 1, 1]}
NAIVE, DRIFT = {"type": "naive"}, {"type": "drift"}


def monthly(n=72, seed=0, **fields):
    steps = np.arange(n)
    noise = np.random.default_rng(seed).normal(size=n)
    values = 50 + steps + 10 * np.sin(steps * np.pi / 6) + noise
    return {"values": values.tolist(), "start": "2020-01-01", "frequency": "MS", **fields}


def post(client, series, models, horizon, **options):
    series = series if isinstance(series, dict) else {"values": list(series)}
    body = {"series": [series], "models": models, "horizon": horizon, **options}
    return client.post("/v1/backtest", json=body)


def backtest(client, *arguments, **options):
    reply = post(client, *arguments, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()["results"][0]


def test_thirty_one_step_folds_give_the_error_of_a_statsmodels_loop(client):
    arima, _ = backtest(client, RISING, [ARIMA_111], 1, windows=30)["models"]
    assert arima["metrics"]["mae"] == pytest.approx(1.335, abs=5e-4)
    assert [fold["cutoff"] for fold in arima["folds"]] == list(range(119, 149))
    expected = ARIMA(RISING[:149], order=(1, 1, 1)).fit().forecast()
    assert arima["folds"][-1]["point"] == pytest.approx(expected, abs=1e-3)


def test_scores_equal_their_definitions_overall_by_step_and_by_fold(client):
    series = monthly()
    series["values"][-2] = None
    values = np.array(series["values"], dtype=float)
    model = backtest(client, series, [DRIFT], 4, windows=3, step=2, levels=[50])["models"][0]
    actual = np.array([values[end : end + 4] for end in (64, 66, 68)])
    point = np.array([fold["point"] for fold in model["folds"]])
    lower, upper = (
        np.array([fold["intervals"][0][side] for fold in model["folds"]])
        for side in ("lower", "upper")
    )
    scales = [[np.abs(values[12:end] - values[: end - 12]).mean()] for end in (64, 66, 68)]
    error = point - actual
    terms = {
        "mae": abs(error),
        "mse": error**2,
        "mape": 100 * abs(error) / actual,
        "smape": 200 * abs(error) / (actual + point),
        "mase": abs(error) / scales,
        "bias": error,
        "coverage": (lower <= actual) * (actual <= upper) + 0 * actual,
        "interval_score": upper - lower + 4 * abs(actual - actual.clip(lower, upper)),
        "quantile_loss": np.mean(
            [
                2 * (actual - q) * (p - (actual < q))
                for p, q in {0.25: lower, 0.5: point, 0.75: upper}.items()
            ],
            axis=0,
        ),
    }
    by_fold = [fold["metrics"] for fold in model["folds"]]
    for axis, found in ((None, [model["metrics"]]), (0, model["by_step"]), (1, by_fold)):
        for key, term in terms.items():
            scores = [row[key]["50"] if isinstance(row[key], dict) else row[key] for row in found]
            assert scores == pytest.approx(np.atleast_1d(np.nanmean(term, axis=axis))), key
        for key, term in {"wape": abs(error), "relative_bias": error}.items():
            expected = 100 * np.nansum(term, axis=axis) / np.nansum(actual, axis=axis)
            assert [row[key] for row in found] == pytest.approx(np.atleast_1d(expected)), key
    assert model["metrics"]["count"] == 11
    assert model["metrics"]["rmse"] == pytest.approx(np.nanmean(error**2) ** 0.5)


def test_the_overall_wape_weighs_series_by_their_size(client):
    series = [{"values": [100, 100, 80]}, {"values": [1, 1, 2]}, {"values": [1, 1, 0]}]
    body = {"series": series, "models": [{"type": "naive"}], "horizon": 1, "windows": 1}
    overall = client.post("/v1/backtest", json=body).json()["overall"][0]
    assert (overall["wape"], overall["relative_bias"]) == pytest.approx((2200 / 82, 2000 / 82))


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        ({}, [0, 0]),
        ({"window": "sliding"}, [0, 6]),
        ({"window": "sliding", "window_length": 48}, [12, 18]),
    ],
)
def test_a_fold_is_the_forecast_from_its_window(client, options, starts):
    series, spec = monthly(), {"type": "auto_arima", "transform": "log"}
    folds = backtest(client, series, [spec], 6, windows=2, **options)["models"][0]["folds"]
    assert [fold["cutoff"] for fold in folds] == ["2024-12-01", "2025-06-01"]
    for fold, start, end in zip(folds, starts, (60, 66), strict=True):
        first = str(np.datetime64("2020-01") + np.timedelta64(start, "M")) + "-01"
        window = series | {"values": series["values"][start:end], "start": first}
        body = {"series": [window], "model": spec, "horizon": 6}
        expected = client.post("/v1/forecast", json=body).json()["results"][0]["forecast"]
        for key in ("timestamps", "point", "intervals"):
            assert fold[key] == expected[key]


def test_without_refits_the_first_estimates_are_applied_to_later_data(client):
    folds = backtest(client, RISING, [DRIFT], 1, windows=5, refit=False)["models"][0]["folds"]
    drift = (RISING[144] - RISING[0]) / 144
    assert [fold["point"][0] for fold in folds] == pytest.approx(RISING[144:149] + drift)


@pytest.mark.parametrize(("n", "folds"), [(120, 5), (36, 2), (20, 1)])
def test_a_short_series_gets_fewer_folds_by_default(client, n, folds):
    assert len(backtest(client, monthly(n), [NAIVE], 6)["models"][0]["folds"]) == folds


def test_the_seasonal_naive_comes_last_and_the_summary_says_who_won(client):
    series = monthly()
    result = backtest(client, series, [NAIVE, {"type": "auto_arima"}], 6)
    assert [m["name"] for m in result["models"]] == ["naive", "auto_arima", "seasonal_naive"]
    assert result["models"][2]["folds"][-1]["point"] == series["values"][54:60]
    assert (result["best"], result["beats_seasonal_naive"]) == ("auto_arima", True)
    assert "and beats the seasonal naive" in result["summary"]

    result = backtest(client, series, [{"type": "seasonal_naive"}] * 2, 6)
    assert len({model["name"] for model in result["models"]}) == 3
    assert result["best"] == result["models"][2]["name"]
    assert "does not beat" in result["summary"]


def test_the_benchmark_takes_its_season_from_the_model(client):
    spec = {"type": "sarimax", "order": [0, 0, 0], "seasonal_order": [0, 1, 0, 5]}
    assert backtest(client, RISING, [spec], 2)["models"][1]["folds"][0]["model"].endswith("[5]")


def test_a_failing_model_leaves_the_others_and_true_regressors_are_declared(client):
    price = np.random.default_rng(3).normal(size=150)
    series = {"values": (RISING + 5 * price).tolist(), "regressors": {"price": price.tolist()}}
    series["values"][-4] = series["regressors"]["price"][-4] = None
    result = backtest(client, series, [NAIVE, ARIMA_111], 3)
    assert [model["status"] for model in result["models"]] == ["failed", "ok", "ok"]
    assert result["models"][0]["error"]["code"] == "regressors_not_supported"
    assert result["best"] == "sarimax(order=[1,1,1])"
    assert [w["code"] for w in result["warnings"]] == ["true_future_regressors", "model_failed"]


@pytest.mark.parametrize(
    ("spread", "trend"),
    [(np.ones(200), "stable"), (1.05 ** np.arange(200), "growing"), (np.zeros(200), "stable")],
)
def test_the_error_is_called_stable_or_growing(client, spread, trend):
    values = 0.1 * np.arange(200) + spread * np.random.default_rng(5).normal(size=200)
    model = backtest(client, values, [DRIFT], 4, windows=12)["models"][0]
    assert model["stability"]["trend"] == trend


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"windows": 200}, "Use fewer windows"),
        ({"window": "sliding", "window_length": 150}, "a smaller window_length"),
        ({"window_length": 20}, "set window to sliding"),
        ({"horizon": 10_001}, "FORECASTD_MAX_HORIZON"),
        ({"horizon": 10_000, "windows": 10_000}, "FORECASTD_MAX_REPLY_NUMBERS"),
        ({"series": {"values": [None] * 9}}, "the series has 0"),
        ({"series": [-1, 2, 3, 4], "models": [NAIVE | {"transform": "log"}]}, "In fold 1"),
    ],
)
def test_a_backtest_that_cannot_be_done_is_refused_with_the_reason(client, options, message):
    reply = post(client, **{"series": RISING, "models": [NAIVE], "horizon": 1} | options)
    assert (reply.status_code, message in reply.text) == (422, True)


def test_a_stored_backtest_equals_the_one_call_and_is_paged(each_client, name):
    client = each_client
    series = [monthly(seed=seed, id=f"s{seed}") for seed in range(3)]
    series.append({"id": "tiny", "values": [1, 2]})
    client.put(f"/v1/datasets/{name}", json={"series": series})
    client.put(f"/v1/models/{name}", json={"dataset": name, "model": DRIFT, "horizon": 6})
    path, key = f"/v1/models/{name}/backtests", {"Idempotency-Key": "once"}
    reply = client.post(path, json={"models": [NAIVE], "windows": 3}, headers=key)
    stored = reply.json()
    assert (reply.status_code, reply.headers["location"]) == (201, f"{path}/1")
    assert (stored["status"], stored["progress"]) == ("succeeded", {"done": 4, "total": 4})
    assert stored["counts"] == {"ok": 3, "fallback": 0, "failed": 1}

    body = {"series": series, "models": [DRIFT, NAIVE], "horizon": 6, "windows": 3}
    direct = client.post("/v1/backtest", json=body).json()
    assert (stored["results"], stored["overall"]) == (direct["results"], direct["overall"])
    mases = [result["models"][1]["metrics"]["mase"] for result in stored["results"][:3]]
    assert stored["overall"][1]["mase"] == pytest.approx(np.mean(mases))
    assert sum(standing["best"] for standing in stored["overall"]) == 3

    first = client.get(f"{path}/1?limit=3").json()
    second = client.get(f"{path}/1", params={"cursor": first["next"]}).json()
    assert (first["results"] + second["results"], second["next"]) == (stored["results"], None)
    assert client.get(f"{path}/1?id=s1").json()["results"] == stored["results"][1:2]
    assert client.post(path, json={"windows": 3}, headers=key).json()["number"] == 1
    assert client.post(path).json()["number"] == 2
    assert [item["number"] for item in client.get(path).json()["items"]] == [2, 1]
    assert client.get(f"{path}/3").status_code == 404
    assert client.get(f"/v1/models/{name}/forecast").json()["run"] == 1


def test_cancelling_or_deleting_a_long_backtest_lets_the_next_one_start(each_client, name):
    client = each_client
    series = [monthly(2_000, seed) for seed in range(40)]
    client.put(f"/v1/datasets/{name}", json={"series": series})
    client.put(f"/v1/models/{name}", json={"dataset": name, "model": NAIVE, "horizon": 1})
    path, slow = f"/v1/models/{name}/backtests", {"models": [{"type": "ets"}], "windows": 60}
    first, _ = (client.post(f"{path}?wait=0", json=slow) for _ in range(2))
    assert (first.status_code, first.json()["results"], first.json()["overall"]) == (202, [], None)
    assert client.get(f"/v1/models/{name}/plots/backtest.png").status_code == 409

    assert client.post(f"{path}/1/cancel").json()["status"] == "cancelled"
    client.post(f"{path}?wait=0", json={"windows": 1}, headers={"Idempotency-Key": "quick"})
    assert client.delete(f"{path}/2").status_code == 204
    quick = client.post(f"{path}?wait=120", headers={"Idempotency-Key": "quick"}).json()
    assert (quick["number"], quick["status"]) == (3, "succeeded")
    assert [item["number"] for item in client.get(path).json()["items"]] == [3, 1]

    assert [client.delete(f"{path}/{number}").status_code for number in (3, 1)] == [204, 204]
    assert client.post(f"{path}?wait=120", json={"windows": 1}).json()["number"] == 4
