"""The job engine: what it costs, how fair it is, and how it scales over workers."""

import statistics
import tempfile
import time

from benchmarks.harness import print_table, serving, stopwatch
from tests.databases import Postgres, postgres_programs
from tests.fleets import Worker, eventually, monthly_series, put_model, run_of

LARGE = monthly_series(10_000, length=96)


def seconds_to_reselect(client, name):
    started = time.perf_counter()
    run = client.post(f"/v1/models/{name}/runs?wait=120", json={"mode": "reselect"}).json()
    assert run["status"] == "succeeded", run
    return time.perf_counter() - started


def one_process(label, **settings):
    with serving(threads=2, **settings) as server:
        client = server.client
        for name, count in (("one", 1), ("usual", 1_000), ("tenfold", 10_000)):
            put_model(client, name, monthly_series(count))
        row = [
            label,
            1e3 * statistics.median(seconds_to_reselect(client, "one") for _ in range(15)),
        ]
        for name in ("usual", "tenfold"):
            with stopwatch(server) as spent:
                seconds_to_reselect(client, name)
            row.append(spent.cpu)
        with stopwatch(server) as large:
            put_model(client, "large", LARGE, "auto_arima")
        with stopwatch(server) as idle:
            time.sleep(3)
        client.post("/v1/models/large/runs?wait=0", json={"mode": "reselect"})
        eventually(lambda: run_of(client, "large", 2)["started_at"])
        behind = seconds_to_reselect(client, "one")
        return [*row, large.cpu / large.wall, behind, 100 * idle.cpu / idle.wall]


def workers(url):
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(threads=0, database_url=url) as api,
        Worker(folder, threads=1, database_url=url),
    ):
        put_model(api.client, "warm", LARGE[:100], "auto_arima")
        put_model(api.client, "large", LARGE, "auto_arima", wait=0)
        api.client.post("/v1/models/large/runs/1/cancel")
        one = seconds_to_reselect(api.client, "large")
        with Worker(folder, threads=1, database_url=url):
            for _ in range(3):  # Until the newcomer has loaded its kernels.
                seconds_to_reselect(api.client, "warm")
            two = seconds_to_reselect(api.client, "large")
    print_table(
        [f"auto_arima on {len(LARGE):,} series, one thread a worker", "Seconds", "Speed-up"],
        [["One worker", one, 1.0], ["Two workers", two, one / two]],
    )


def main():
    header = [
        "Database",
        "Run of 1 naive series (ms)",
        "1,000 (CPU s)",
        "10,000 (CPU s)",
        "Cores busy in a large run",
        "Small run behind a large one (s)",
        "Idle CPU (%)",
    ]
    rows = [one_process("SQLite")]
    if postgres_programs() is None:
        print_table(header, rows)
        print("PostgreSQL is not installed, so it was left out.")
        return
    with Postgres() as postgres:
        rows.append(one_process("PostgreSQL", database_url=postgres.create_database()))
        print_table(header, rows)
        workers(postgres.create_database())
