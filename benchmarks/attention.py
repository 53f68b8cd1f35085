"""How often an anomaly alert fires, and what it costs to find the series that need attention."""

import os
import statistics
import time

import numpy as np

from benchmarks.harness import print_table, serving, stopwatch
from benchmarks.refreshes import finish
from benchmarks.storage import call, serving_on
from tests.databases import postgres_programs

QUIET_SERIES, DAYS, NIGHTS = int(os.environ.get("QUIET_SERIES", "1000")), 200, 30
MANY_SERIES, FAILED, READS = 50_000, 10, 200


def daily(values, first, end):
    start = str(np.datetime64("2024-01-01") + first)
    rows = enumerate(values[:, first:end].tolist())
    return {
        "series": [
            {"id": f"s{i}", "values": row, "start": start, "frequency": "D"} for i, row in rows
        ]
    }


def quiet_values():
    """By kind, in equal shares."""
    random, shape = np.random.default_rng(0), (QUIET_SERIES // 4, DAYS + NIGHTS + 1)
    week = np.sin(np.arange(shape[1]) * 2 * np.pi / 7)
    return {
        "noise": random.normal(100, 5, shape),
        "a weekly season": random.normal(100 + 20 * week, 5, shape),
        "a wandering level": random.normal(100 + random.normal(0, 1, shape).cumsum(axis=1), 4),
        "counts": random.poisson(50 + 10 * week, shape).astype(float),
    }


def anomalies(server):
    kinds, model = quiet_values(), "/v1/models/quiet"
    values = np.concatenate(list(kinds.values()))
    values[:, -1] *= 3
    call(server, "PUT", "/v1/datasets/quiet", daily(values, 0, DAYS))
    finish(server, "PUT", model, {"dataset": "quiet", "horizon": 7})
    call(server, "PUT", f"{model}/alerts/odd", {"anomaly": 99})
    fired = np.zeros((len(values), NIGHTS + 1))
    for night in range(NIGHTS + 1):
        points = daily(values, DAYS + night, DAYS + night + 1)
        call(server, "POST", "/v1/datasets/quiet/observations", points)
        finish(server, "POST", f"{model}/runs", {"mode": "auto"})
        alert = call(server, "GET", f"{model}/alerts/odd?limit=1000").json()
        fired[[int(series["id"][1:]) for series in alert["firing"]], night] = 100
    for kind, rows in [*zip(kinds, np.split(fired, len(kinds)), strict=True), ("all", fired)]:
        yield kind, rows[:, :-1].mean(), rows[:, -1].mean()


def median_ms(server, path):
    seconds = []
    for _ in range(READS):
        started = time.perf_counter()
        call(server, "GET", path)
        seconds.append(time.perf_counter() - started)
    return 1e3 * statistics.median(seconds)


def finding(server):
    values, model = np.random.default_rng(1).normal(100, 10, (MANY_SERIES, 13)), "/v1/models/many"
    values[MANY_SERIES // FAILED - 1 :: MANY_SERIES // FAILED] = np.nan
    call(server, "PUT", "/v1/datasets/many", daily(values, 0, 12))
    finish(server, "PUT", model, {"dataset": "many", "model": {"type": "naive"}, "horizon": 12})
    call(server, "POST", "/v1/datasets/many/observations", daily(values, 12, 13))
    finish(server, "POST", f"{model}/runs", {"mode": "advance"})
    for query, count in [("id=s25000", 1), ("status=failed", FAILED), ("sort=change&limit=10", 10)]:
        path = f"{model}/forecast?{query}"
        assert len(call(server, "GET", path).json()["results"]) == count
        with stopwatch(server) as spent:
            wall = median_ms(server, path)
        yield f"`{query}`", wall, 1e3 * spent.cpu / READS


def main():
    with serving() as server:
        header = [f"{QUIET_SERIES:,} series", "Fire on a quiet night, %", "On a tripled value, %"]
        print_table(header, list(anomalies(server)))
    for backend in ["SQLite"] + ["PostgreSQL"] * bool(postgres_programs()):
        with serving_on(backend) as server:
            header = [f"{MANY_SERIES:,} series on {backend}", "Median ms", "Service CPU ms"]
            print_table(header, list(finding(server)))
