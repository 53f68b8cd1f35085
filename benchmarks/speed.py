"""The server's CPU time for a series over HTTP, beside the peers on the same series."""

import json
import time
import warnings
from contextlib import suppress
from itertools import product

import pandas as pd

from benchmarks.competitions import forecast_over_http, m3, m4
from benchmarks.harness import OUTSIDE_DATA, print_table, serving, stopwatch
from benchmarks.peers import has_r, run_peer

AUTO_ARIMAS = ["StatsForecast AutoARIMA", "R auto.arima"]
OPTIONS = {
    "sarimax": {"order": [0, 1, 1], "seasonal_order": [0, 1, 1, 12]},
    "local": {"type": "auto", "members": ["local"]},
}


def _against_peers(server):
    monthly, hourly = m3("monthly").every(30), m4("hourly")
    contests = [
        (monthly, "auto_arima", AUTO_ARIMAS),
        (m3("quarterly").every(15), "auto_arima", [*AUTO_ARIMAS, "pmdarima auto_arima"]),
        (m3("yearly").every(10), "auto_arima", [*AUTO_ARIMAS, "pmdarima auto_arima"]),
        (hourly and hourly.every(140), "auto_arima", AUTO_ARIMAS),
        (monthly.every(3).with_gaps(), "auto_arima", ["R auto.arima"]),
        (monthly.every(3).with_promotions(), "auto_arima", AUTO_ARIMAS),
        (monthly, "local", ["StatsForecast AutoARIMA"]),
        (monthly, "sarimax", ["StatsForecast ARIMA", "R Arima"]),
        (monthly, "ets", ["StatsForecast AutoETS", "R ets"]),
        (monthly, "theta", ["StatsForecast DynamicOptimizedTheta", "R thetaf"]),
        (monthly, "autoreg", ["statsmodels AutoReg"]),
        (monthly, "intermittent", ["StatsForecast TSB"]),
        (monthly, "naive", ["StatsForecast Naive"]),
        (monthly, "seasonal_naive", ["StatsForecast SeasonalNaive"]),
        (monthly, "drift", ["StatsForecast RandomWalkWithDrift"]),
    ]
    is_r_here = has_r()
    for collection, kind, peers in contests:
        if not collection:
            continue
        model = {"type": kind} | OPTIONS.get(kind, {})
        forecast_over_http(server, collection, model)
        ours, seconds = forecast_over_http(server, collection, model, repeats=40)
        for peer in (peer for peer in peers if is_r_here or not peer.startswith("R ")):
            theirs, their_seconds = run_peer(peer, collection)
            yield (
                *(f"{collection.name} ({len(ours)})", kind, 1000 * seconds, ours[:, 1].mean()),
                *(peer, 1000 * their_seconds, theirs[:, 1].mean(), their_seconds / seconds),
            )


def _throughput(kind, threads):
    body = json.dumps(m3("monthly").request({"type": kind}))
    with serving(threads=threads) as server:
        walls = []
        for _ in range(5):
            with stopwatch(server) as spent:
                headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
                server.client.post("/v1/forecast", content=body, headers=headers).raise_for_status()
            walls.append(spent.wall)
    return len(m3("monthly").train) / min(walls)


def _grid(server):
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    values = pd.read_csv(OUTSIDE_DATA / "files" / "liquor.csv")["Value"].to_numpy(float)
    axes = {"p": [0, 1, 2], "d": [0, 1], "q": [0, 1, 2], "P": [0, 1], "D": [0, 1], "Q": [0, 1]}
    model = {
        "type": "sarimax_grid",
        "season_length": 12,
        "trend": ["n"],
        "information_criterion": "bic",
    }
    body = {"series": [{"values": values.tolist()}], "model": model | axes, "horizon": 12}
    with stopwatch(server) as spent:
        for _ in range(10):
            server.client.post("/v1/forecast", json=body).raise_for_status()
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        for p, d, q, P, D, Q in product(*axes.values()):
            with suppress(ValueError):  # Some of its fits fail in linear algebra.
                SARIMAX(values, order=(p, d, q), seasonal_order=(P, D, Q, 12)).fit(disp=False)
    theirs = time.process_time() - started
    return "144 models of 293 points", spent.cpu / 10, theirs, theirs / (spent.cpu / 10)


def main():
    from threadpoolctl import threadpool_limits

    with serving() as server:
        header = ("Data", "Ours", "ms", "MASE", "Peer", "ms", "MASE", "Times faster")
        print_table(header, list(_against_peers(server)))
        if OUTSIDE_DATA.is_dir():
            import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be limited)

            with threadpool_limits(1):
                print_table(("Grid", "Ours, s", "statsmodels, s", "Times faster"), [_grid(server)])
    rates = {
        kind: (_throughput(kind, 1), _throughput(kind, 2))
        for kind in ("auto_arima", "auto", "autoreg")
    }
    rows = [(kind, one, two, two / one) for kind, (one, two) in rates.items()]
    print_table(("Series a second", "1 thread", "2 threads", "Ratio"), rows)
