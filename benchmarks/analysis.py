"""Diagnoses, backtests and pictures over HTTP, small and large, beside their peers."""

import os
import subprocess
import time
import timeit
import warnings

import numpy as np
import orjson
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.seasonal import STL
from statsmodels.tsa.stattools import acf, adfuller, kpss, pacf
from threadpoolctl import threadpool_limits

from benchmarks.harness import print_table, serving, stopwatch
from tests.servers import ROOT

SEASON = 24
PEER_POINTS = 10_000  # Past this, statsmodels' ADF takes minutes and gigabytes.


def seasonal_walk(n, seed=0):
    rng = np.random.default_rng(seed)
    season = 10 * np.sin(np.arange(n) * 2 * np.pi / SEASON)
    return (1000 + season + 0.2 * rng.normal(size=n).cumsum() + rng.normal(size=n)).round(3)


def server_ms(server, method, path, body=None, repeats=1):
    content = body and orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    headers = {"Content-Type": "application/json"}
    with stopwatch(server) as spent:
        for _ in range(repeats):
            server.client.request(method, path, content=content, headers=headers).raise_for_status()
    return 1000 * spent.cpu / repeats


def peer_ms(work, values):
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return 1000 * min(
            timeit.repeat(lambda: work(values), timer=time.process_time, repeat=3, number=1)
        )


def diagnose_in_statsmodels(values):
    adfuller(values), kpss(values), acorr_ljungbox(values, [2 * SEASON])
    acf(values, nlags=3 * SEASON), pacf(values, 3 * SEASON, method="ldb"), STL(values, SEASON).fit()


def backtest_in_statsmodels(values):
    for end in range(len(values) - 30, len(values)):
        ARIMA(values[:end], order=(1, 1, 1)).fit().get_forecast().conf_int()


def backtest_in_statsforecast(body):
    """The CPU milliseconds and the MAE of `cross_validation`, which leaves scoring to its user."""
    output = subprocess.check_output(
        [ROOT / ".peers" / "bin" / "python", ROOT / "benchmarks" / "_peer_backtest.py"],
        input=orjson.dumps(body),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    seconds, mae = map(float, output.split())
    return 1000 * seconds, mae


def diagnoses(server):
    for n in (150, 150, 1_000, 10_000, 100_000, 1_000_000):
        values = seasonal_walk(n)
        body = {"series": [{"values": values}], "season_length": SEASON}
        ours = server_ms(server, "POST", "/v1/diagnose", body, max(30_000 // n, 1))
        yield f"{n:,}", ours, peer_ms(diagnose_in_statsmodels, values) if n <= PEER_POINTS else ""


def backtests(server):
    arima = {"type": "sarimax", "order": [1, 1, 1]}
    for spec, count, n in (
        (arima, 1, 150),
        (arima, 10, 150),
        (arima, 100, 150),
        (arima, 1, 10_000),
        (arima, 1, 100_000),
        ({"type": "naive"}, 100, 150),
    ):
        series = [{"values": seasonal_walk(n, seed).tolist()} for seed in range(count)]
        body = {"series": series, "models": [spec | {"season_length": SEASON}]}
        body |= {"horizon": 1, "windows": 30}
        ours = server_ms(server, "POST", "/v1/backtest", body, 10 if count * n < 2_000 else 1)
        standing, _ = server.client.post("/v1/backtest", json=body).json()["overall"]
        peer = (
            backtest_in_statsforecast(body)
            if spec is not arima or count * n <= 10_000
            else ("", "")
        )
        loop = peer_ms(backtest_in_statsmodels, seasonal_walk(n)) if count * n == 150 else ""
        yield spec["type"], count, f"{n:,}", ours, ours / count / 30, standing["mae"], *peer, loop


def pictures(server):
    sizes = (150, 100_000, 1_000_000)
    series = [{"id": str(n), "values": seasonal_walk(n)} for n in sizes]
    server_ms(server, "PUT", "/v1/datasets/drawn", {"series": series})
    model = {"dataset": "drawn", "model": {"type": "seasonal_naive"}, "horizon": 24}
    server_ms(server, "PUT", "/v1/models/drawn", model)
    server_ms(server, "POST", "/v1/models/drawn/backtests", {"windows": 5})
    server_ms(server, "GET", "/v1/datasets/drawn/plots/overview.png")  # Loads matplotlib.
    for owner, plots in (
        ("datasets", ("overview", "decomposition", "lag")),
        ("models", ("forecast", "residuals", "backtest")),
    ):
        for plot in plots:
            path = f"/v1/{owner}/drawn/plots/{plot}.png?id="
            yield plot, *(server_ms(server, "GET", f"{path}{n}", repeats=4) for n in sizes)


def main():
    with serving() as server:
        header = ["Diagnose: points", "CPU ms", "statsmodels' tests and STL, CPU ms"]
        print_table(header, list(diagnoses(server))[1:])  # The first round loads the libraries.
        header = ["Backtest of 30 folds", "Series", "Points", "CPU ms", "Per fold", "MAE"]
        header += ["StatsForecast, CPU ms", "Its MAE", "statsmodels, CPU ms"]
        print_table(header, list(backtests(server)))
        print_table(["PNG, CPU ms", "150 points", "100,000", "1,000,000"], list(pictures(server)))
