"""Storing files beside pandas' readers, exporting forecast tables, and the `forecast` command."""

import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import ROOT, print_table, serving, stopwatch

DAYS = 100


def long_table(series):
    """Day after day, as exports come, so that the rows have to be sorted by series."""
    days = pa.array(pd.date_range("2024-01-01", periods=DAYS).date)
    ids = pa.array([f"sku-{number}" for number in range(series)])
    table = {
        "date": days.take(np.repeat(np.arange(DAYS), series)),
        "sku": ids.take(np.tile(np.arange(series), DAYS)),
        "sales": np.random.default_rng(0).gamma(4, 50, series * DAYS).round(2),
    }
    return pa.table(table)


def write_long_csv(path, series):
    pyarrow.csv.write_csv(long_table(series), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def write_wide_csv(path, series):
    long_table(series).to_pandas().pivot(index="date", columns="sku", values="sales").to_csv(path)


def write_parquet(path, series):
    long_table(series).to_pandas().to_parquet(path)


def write_xlsx(path, series):
    with path.open("wb") as file:
        long_table(series).to_pandas().to_excel(file, index=False, engine="xlsxwriter")


read_csv = partial(pd.read_csv, parse_dates=["date"])
# How each kind is written, how pandas reads it, and the numbers of series.
FILES = {
    "long CSV": (write_long_csv, read_csv, (500, 5_000, 50_000)),
    "wide CSV": (write_wide_csv, read_csv, (50, 500, 5_000)),
    "Parquet": (write_parquet, pd.read_parquet, (500, 5_000, 50_000)),
    "xlsx": (write_xlsx, partial(pd.read_excel, engine="calamine"), (20, 200, 2_000)),
}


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


def store(server, path, kind, series):
    """The best of three on each side, since memory that is touched for the first time is slow."""
    write, read, _ = FILES[kind]
    write(path, series)
    ours, theirs = [], []
    with watching_memory(server) as memory:
        for attempt in range(3):
            start = time.perf_counter()
            read(path)
            theirs.append(time.perf_counter() - start)
            with path.open("rb") as file, stopwatch(server) as spent:
                url = f"/v1/datasets/{kind.split()[0]}-{series}-{attempt}/file"
                reply = server.client.put(url, files={"file": file})
            assert reply.json()["series_count"] == series, reply.text
            ours.append((spent.wall, spent.cpu))
    ratio = min(ours)[0] / min(theirs)
    return kind, f"{series * DAYS:,}", *min(ours), memory.peak, min(theirs), ratio


def export(server, series):
    body = {"dataset": f"long-{series}-0", "model": {"type": "naive"}, "horizon": 12}
    server.client.put(f"/v1/models/s{series}?wait=120", json=body).raise_for_status()
    for kind, packing in (("csv", ""), ("csv", "gzip"), ("parquet", ""), ("xlsx", "")):
        times = []
        for _ in range(3):
            with stopwatch(server) as spent:
                url = f"/v1/models/s{series}/forecast?format={kind}"
                server.client.get(url, headers={"Accept-Encoding": packing}).raise_for_status()
            times.append((spent.wall, spent.cpu))
        yield f"{kind} {packing}".strip(), f"{series * 12:,}", *min(times)


def command(path, series):
    """From the start of the process to its end, with `auto`."""
    write_long_csv(path, series)
    arguments = ["forecast", path, "--horizon", "14", "--output", path.with_suffix(".csv")]
    times = []
    for _ in range(3):
        before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "app", *arguments], cwd=ROOT, check=True, capture_output=True
        )
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        times.append((time.perf_counter() - start, cpu))
    return f"{series:,}", *min(times)


def main():
    with tempfile.TemporaryDirectory() as folder, serving() as server:
        path = Path(folder) / "file"
        store(server, path, "long CSV", 5)  # Loads the libraries.
        print_table(
            ["File stored", "Values", "s", "CPU s", "Peak MB", "pandas reads it in, s", "Ratio"],
            [store(server, path, kind, n) for kind, (*_, sizes) in FILES.items() for n in sizes],
        )
        rows = [row for series in (500, 5_000) for row in export(server, series)]
        print_table(["Forecast table", "Rows", "s", "CPU s"], rows)
        rows = [command(path, series) for series in (1, 100, 1_000)]
        print_table(["`forecastd forecast`, series", "s", "CPU s"], rows)
