"""Storing long CSV files beside pandas.read_csv, and exporting forecast tables."""

import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import print_table, serving, stopwatch

DAYS = 100


def write_long_csv(path, series):
    """Day after day, as exports come, so that the rows have to be sorted by series."""
    days = pa.array(pd.date_range("2024-01-01", periods=DAYS).strftime("%Y-%m-%d"))
    ids = pa.array([f"sku-{number}" for number in range(series)])
    table = {
        "date": days.take(np.repeat(np.arange(DAYS), series)),
        "sku": ids.take(np.tile(np.arange(series), DAYS)),
        "sales": np.random.default_rng(0).gamma(4, 50, series * DAYS).round(2),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


@contextmanager
def watching_memory(server):
    process, seen, done = (
        psutil.Process(server.process.pid),
        SimpleNamespace(peak=0),
        threading.Event(),
    )

    def watch():
        while not done.wait(0.01):
            seen.peak = max(seen.peak, process.memory_info().rss / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield seen
    finally:
        done.set()


def store(server, folder, series):
    write_long_csv(path := Path(folder) / f"{series}.csv", series)
    start = time.perf_counter(), time.process_time()
    pd.read_csv(path, parse_dates=["date"])
    wall, cpu = time.perf_counter() - start[0], time.process_time() - start[1]
    with path.open("rb") as file, watching_memory(server) as memory, stopwatch(server) as spent:
        reply = server.client.put(f"/v1/datasets/s{series}/file", files={"file": file})
    assert reply.json()["series_count"] == series, reply.text
    return f"{series * DAYS:,}", spent.wall, spent.cpu, memory.peak, wall, cpu, spent.wall / wall


def export(server, series):
    body = {"dataset": f"s{series}", "model": {"type": "naive"}, "horizon": 12}
    server.client.put(f"/v1/models/s{series}?wait=120", json=body).raise_for_status()
    for kind in ("csv", "parquet", "xlsx"):
        with stopwatch(server) as spent:
            server.client.get(f"/v1/models/s{series}/forecast?format={kind}").raise_for_status()
        yield kind, f"{series * 12:,}", spent.wall, spent.cpu


def main():
    with tempfile.TemporaryDirectory() as folder, serving() as server:
        store(server, folder, 5)  # Loads the libraries.
        print_table(
            ["Rows stored", "s", "CPU s", "Peak MB", "read_csv s", "read_csv CPU s", "Ratio"],
            [store(server, folder, series) for series in (500, 5_000, 50_000)],
        )
        rows = [row for series in (500, 5_000) for row in export(server, series)]
        print_table(["Forecast table", "Rows", "s", "CPU s"], rows)
