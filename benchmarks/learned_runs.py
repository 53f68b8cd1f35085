"""A large stored model that learns across series: its memory, and a night beside a first fit."""

import time

import orjson
import psutil

from benchmarks.cores import send
from benchmarks.harness import peak_megabytes, print_table, serving, stopwatch
from benchmarks.nightly import DAYS, HORIZON, daily_values, series_from

SERIES = 20_000


def run_to_its_end(server, number):
    while not (run := server.client.get(f"/v1/models/m/runs/{number}").json())["finished_at"]:
        time.sleep(1)
    assert run["counts"]["failed"] == 0, run
    return run["actions"]


def main():
    values, model = daily_values(SERIES), {"dataset": "d", "horizon": HORIZON}
    with serving() as server:
        send(server, "PUT", "/v1/datasets/d", orjson.dumps(series_from(values, 0, DAYS)))
        with stopwatch(server) as first:
            send(server, "PUT", "/v1/models/m?wait=0", orjson.dumps(model))
            run_to_its_end(server, 1)
        night = orjson.dumps(series_from(values, DAYS, DAYS + 1))
        send(server, "POST", "/v1/datasets/d/observations", night)
        with stopwatch(server) as refresh:
            send(server, "POST", "/v1/models/m/runs?wait=0", b"")
            actions = run_to_its_end(server, 2)
        parent = psutil.Process(server.process.pid)
        peak = sum(peak_megabytes(each.pid) for each in (parent, *parent.children()))
    print_table(
        ["First fit, CPU s", "Refresh, CPU s", "Ratio", "Peak MB, with workers", "Actions"],
        [[first.cpu, refresh.cpu, refresh.cpu / first.cpu, peak, actions]],
    )
