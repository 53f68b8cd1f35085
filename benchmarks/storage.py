"""Uploads, appends, refreshes and reads of stored series, on SQLite and PostgreSQL."""

import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager

import numpy as np
import orjson
from statsmodels.tsa.statespace.sarimax import SARIMAX

from benchmarks.harness import print_table, serving, stopwatch
from tests.databases import Postgres, postgres_programs

LENGTH, SIZES, READS, ROUNDS = 72, (1_000, 10_000), 1_000, 5
AIRLINE = {"type": "sarimax", "order": [0, 1, 1], "seasonal_order": [0, 1, 1, 12]}


def monthly_values(count):
    random, steps = np.random.default_rng(count), np.arange(LENGTH + 2)
    level = 200 + random.normal(0.3, 2, (count, len(steps))).cumsum(axis=1)
    season = random.uniform(0, 30, (count, 1)) * np.sin(steps * np.pi / 6)
    return (level + season + random.normal(0, 4, level.shape)).round(2)


def series_from(values, first, end):
    start = f"{np.datetime64('2018-01') + first}-01"
    rows = enumerate(values[:, first:end].tolist())
    return {
        "series": [
            {"id": f"s{i}", "values": row, "start": start, "frequency": "MS"} for i, row in rows
        ]
    }


def call(server, method, path, body=None):
    content, headers = body and orjson.dumps(body), {"content-type": "application/json"}
    return server.client.request(method, path, content=content, headers=headers).raise_for_status()


def life_of_a_dataset(server, count):
    """The name, wall time and CPU time of each step."""
    values, dataset, model = monthly_values(count), f"/v1/datasets/n{count}", f"/v1/models/n{count}"
    append, runs = f"{dataset}/observations", f"{model}/runs?wait=120"
    definition = {"dataset": f"n{count}", "model": AIRLINE, "horizon": 12}
    steps = [
        ("upload", "PUT", dataset, series_from(values, 0, LENGTH)),
        ("first run", "PUT", f"{model}?wait=120", definition),
        ("append a point", "POST", append, series_from(values, LENGTH, LENGTH + 1)),
        ("refresh, auto", "POST", runs, {"mode": "auto"}),
        ("accuracy", "GET", f"{model}/accuracy", None),
        ("accuracy, next page", "GET", f"{model}/accuracy?cursor=20", None),
        ("correct a point", "POST", append, series_from(values + 1, 10, 11)),
        ("search the ids", "GET", f"{dataset}/ids?search=s999", None),
        ("read 1,000 forecasts", "GET", f"{model}/forecast?limit=1000", None),
        ("the same, another horizon", "GET", f"{model}/forecast?limit=1000&horizon=24", None),
        ("read the last page", "GET", f"{model}/forecast?limit=1000&cursor={count - 1000}", None),
        ("delete a run", "DELETE", f"{model}/runs/1", None),
        ("delete the model", "DELETE", model, None),
        ("delete the dataset", "DELETE", dataset, None),
    ]
    for name, *request in steps:
        with stopwatch(server) as spent:
            call(server, *request)
        yield name, spent.wall, spent.cpu


def cost_of_reading(server, *paths):
    """Microseconds of the server's CPU for each path. They take turns, to meet the same noise."""
    seconds = np.zeros(len(paths))
    for _ in range(ROUNDS):
        for index, path in enumerate(paths):
            with stopwatch(server) as spent:
                for _ in range(READS):
                    server.client.get(path).raise_for_status()
            seconds[index] += spent.cpu
    return 1e6 * seconds / (ROUNDS * READS)


def peer_advance():
    """Milliseconds for statsmodels to take one more point and forecast, with no storage."""
    values = monthly_values(1)[0]
    fitted = SARIMAX(values[:LENGTH], order=(0, 1, 1), seasonal_order=(0, 1, 1, 12)).fit(disp=0)
    started = time.process_time()
    for _ in range(20):
        fitted.extend(values[LENGTH : LENGTH + 1]).get_forecast(12).conf_int()
    return 1e3 * (time.process_time() - started) / 20


@contextmanager
def serving_on(backend, **settings):
    with ExitStack() as stack:
        if backend != "SQLite":
            settings["database_url"] = stack.enter_context(Postgres()).create_database()
        yield stack.enter_context(serving(**settings))


def main():
    backends, reads = ["SQLite"] + ["PostgreSQL"] * bool(postgres_programs()), []
    print("The airline model on monthly series. CPU is the service's, without PostgreSQL's own.\n")
    for backend in backends:
        rows = defaultdict(list)
        with serving_on(backend) as server:
            for count in SIZES:
                for name, *seconds in life_of_a_dataset(server, count):
                    rows[name] += seconds
            call(server, "PUT", "/v1/datasets/d", series_from(monthly_values(1_000), 0, LENGTH))
            call(server, "PUT", "/v1/models/m?wait=120", {"dataset": "d", "horizon": 12})
            health, forecast = cost_of_reading(server, "/healthz", "/v1/models/m/forecast?id=s500")
            reads.append((backend, health, forecast, forecast / health))
        header = [f"{count:,} series, {unit} s" for count in SIZES for unit in ("wall", "CPU")]
        print_table([backend, *header], [(name, *seconds) for name, seconds in rows.items()])
    print_table(["CPU a request", "/healthz, µs", "one stored forecast, µs", "ratio"], reads)
    print(f"statsmodels advances and forecasts one such series in {peer_advance():.1f} ms.")
