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
    """The best of three on each side, since memory that is touched for the first time is slow."""
    write_long_csv(path := Path(folder) / f"{series}.csv", series)
    ours, theirs = [], []
    with watching_memory(server) as memory:
        for attempt in range(3):
            start = time.perf_counter()
            pd.read_csv(path, parse_dates=["date"])
            theirs.append(time.perf_counter() - start)
            with path.open("rb") as file, stopwatch(server) as spent:
                url = f"/v1/datasets/s{series}-{attempt}/file"
                reply = server.client.put(url, files={"file": file})
            assert reply.json()["series_count"] == series, reply.text
            ours.append((spent.wall, spent.cpu))
    return f"{series * DAYS:,}", *min(ours), memory.peak, min(theirs), min(ours)[0] / min(theirs)


def export(server, series):
    body = {"dataset": f"s{series}-0", "model": {"type": "naive"}, "horizon": 12}
    server.client.put(f"/v1/models/s{series}?wait=120", json=body).raise_for_status()
    for kind in ("csv", "parquet", "xlsx"):
        with stopwatch(server) as spent:
            server.client.get(f"/v1/models/s{series}/forecast?format={kind}").raise_for_status()
        yield kind, f"{series * 12:,}", spent.wall, spent.cpu


def main():
    with tempfile.TemporaryDirectory() as folder, serving() as server:
        store(server, folder, 5)  # Loads the libraries.
        print_table(
            ["Rows stored", "s", "CPU s", "Peak MB", "read_csv s", "Ratio"],
            [store(server, folder, series) for series in (500, 5_000, 50_000)],
        )
        rows = [row for series in (500, 5_000) for row in export(server, series)]
        print_table(["Forecast table", "Rows", "s", "CPU s"], rows)
