"""The time and the memory that 100,000 stored series take, from upload to accuracy."""

import re
from pathlib import Path

from benchmarks.harness import print_table, serving, stopwatch
from benchmarks.refreshes import finish
from benchmarks.storage import LENGTH, call, monthly_values, series_from

SERIES = 100_000


def peak_megabytes(server):
    """The most that the process has held since it started. Linux only."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def main():
    values, dataset, model = monthly_values(SERIES), "/v1/datasets/all", "/v1/models/all"
    definition = {"dataset": "all", "model": {"type": "auto_arima"}, "horizon": 12}
    points, rows = series_from(values, LENGTH, LENGTH + 1), []
    steps = [
        ("upload", call, "PUT", dataset, series_from(values, 0, LENGTH)),
        ("fit auto_arima", finish, "PUT", model, definition),
        ("append a point", call, "POST", f"{dataset}/observations", points),
        ("accuracy", call, "GET", f"{model}/accuracy"),
    ]
    with serving() as server:
        for name, action, *request in steps:
            with stopwatch(server) as spent:
                action(server, *request)
            rows.append((name, spent.wall, spent.cpu, peak_megabytes(server)))
    print_table(
        [f"{SERIES:,} series of {LENGTH} months", "wall s", "CPU s", "peak MB so far"], rows
    )
