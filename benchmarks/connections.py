"""Pulling and publishing a million rows, beside pandas' `read_sql` and `to_sql`."""

import tempfile
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sqlalchemy import NullPool, create_engine

from benchmarks.harness import print_table, serving, stopwatch
from tests.databases import Postgres, postgres_programs

SHAPES = [(2_000, 500), (50_000, 20)]  # Series and days. The days are also the horizon.
QUERY = "SELECT day, sku, units FROM sales"


def sales_table(count, days):
    dates = pd.date_range("2024-01-01", periods=days).date
    skus = [f"sku-{number}" for number in range(count)]
    units = np.random.default_rng(0).gamma(9, 10, count * days).round(2)
    return pd.DataFrame({"day": np.repeat(dates, count), "sku": skus * days, "units": units})


def timed(action):
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    return SimpleNamespace(wall=time.perf_counter() - wall, cpu=time.process_time() - cpu)


def call(server, method, path, body=None):
    """The reply, which must have come within its wait."""
    reply = server.client.request(method, f"/v1/{path}", json=body).raise_for_status()
    assert reply.status_code != 202
    return reply.json()


def publication(server, rows):
    """The time that a run spends in its last stage."""
    number = server.client.post("/v1/models/m/runs?wait=0&pull=false").json()["number"]
    path = f"models/m/runs/{number}"
    while call(server, "GET", path)["stage"] != "publish":
        time.sleep(0.05)
    with stopwatch(server) as spent:
        while not (run := call(server, "GET", path))["finished_at"]:
            time.sleep(0.5)  # Each look costs the server CPU.
    assert run["publication"]["rows"] == rows
    return spent


def compare(url, count, days):
    """For each task, the service's times and those of pandas."""
    engine = create_engine(url, poolclass=NullPool)
    sales_table(count, days).to_sql("sales", engine, index=False)
    with serving(sources__db=url, destinations__db=url) as server:
        source = {"connection": "db", "query": QUERY}
        first_days = source | {"query": f"{QUERY} LIMIT {4 * count}"}
        call(server, "PUT", "datasets/begun/source", first_days)
        with stopwatch(server) as pulled:
            call(server, "PUT", "datasets/d/source?wait=120", source)
        with stopwatch(server) as appended:
            call(server, "PUT", "datasets/begun/source?wait=120", source)
        model = {"dataset": "d", "model": {"type": "naive"}, "horizon": days}
        call(server, "PUT", "models/m?wait=120", model)
        call(server, "PUT", "models/m/destination", {"connection": "db", "table": "ours"})
        published = publication(server, count * days)
    table = pd.read_sql("SELECT * FROM ours", engine)
    with closing(engine.raw_connection()) as raw:
        # pandas is fastest on SQLite without SQLAlchemy.
        target = raw.driver_connection if engine.name == "sqlite" else engine
        read = timed(lambda: pd.read_sql(QUERY, target))
        written = timed(lambda: table.to_sql("theirs", target, index=False))
    return {
        "pull a new dataset": (pulled, read),
        "pull into a dataset": (appended, read),
        "publish": (published, written),
    }


def print_comparison(count, days):
    with tempfile.TemporaryDirectory() as folder:
        results = {"SQLite": compare(f"sqlite:///{folder}/theirs.db", count, days)}
    if postgres_programs():
        with Postgres() as postgres:
            results["PostgreSQL"] = compare(postgres.create_database(), count, days)
    print(f"{count:,} series of {days} days. CPU is without PostgreSQL's own.\n")
    print_table(
        ["Database", "Task", "wall s", "CPU s", "pandas, wall s", "pandas, CPU s", "CPU ratio"],
        [
            (database, task, ours.wall, ours.cpu, peer.wall, peer.cpu, ours.cpu / peer.cpu)
            for database, tasks in results.items()
            for task, (ours, peer) in tasks.items()
        ],
    )


def main():
    for count, days in SHAPES:
        print_comparison(count, days)
