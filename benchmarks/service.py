"""What the service itself costs: starting, one request, large bodies, and refusing."""

import json
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import psutil

from benchmarks._caller import Caller
from benchmarks._roles import forecast_body, monthly
from benchmarks.harness import print_table, serving, stopwatch
from tests.api.oversized import MEMORY_CAP, OVERSIZED, send
from tests.servers import ROOT


def seconds_of(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def starting():
    command = [sys.executable, "-m", "app", "--help"]
    helps = [seconds_of(lambda: subprocess.check_output(command, cwd=ROOT)) for _ in range(5)]
    started = time.perf_counter()
    with serving() as server:
        ready = time.perf_counter() - started
        memory = psutil.Process(server.process.pid).memory_info().rss / 1e6
    print_table(["--help, s", "Ready, s", "Idle, MB"], [[statistics.median(helps), ready, memory]])


def requests(server):
    rows = []
    for title, count, *request in [
        ("/healthz", 1000, "GET", "/healthz"),
        ("One monthly auto_arima", 300, "POST", "/v1/forecast", forecast_body(1)),
    ]:
        caller = Caller(server.port)
        with stopwatch(server) as spent:
            for _ in range(count):
                caller.call(title, *request)
        median = statistics.median(seconds for *_, seconds in caller.answers)
        rows.append([title, 1000 * median, 1000 * spent.cpu / count])
    for encoding in ("identity", "gzip"):
        headers = {"Content-Type": "application/json", "Accept-Encoding": encoding}
        body = forecast_body(1000)
        with stopwatch(server) as spent:
            server.client.post("/v1/forecast", content=body, headers=headers).raise_for_status()
        rows.append([f"1,000 of them, {encoding}", 1000 * spent.wall, 1000 * spent.cpu])
    print_table(["Request", "Wall ms", "Server CPU ms"], rows)


def large_bodies(server):
    """Small uploads are repeated, since one takes only a few ticks of the CPU's clock."""
    rows, by_start = [], monthly(0)
    months = [f"{2015 + month // 12}-{month % 12 + 1:02}-01" for month in range(96)]
    forms = {"start": by_start, "timestamps": {"values": by_start["values"], "timestamps": months}}
    for (form, series), (count, repeats) in product(forms.items(), [(5_000, 10), (50_000, 2)]):
        body = json.dumps({"series": [series | {"id": str(i)} for i in range(count)]}).encode()
        writer, prober = Caller(server.port), Caller(server.port)
        with stopwatch(server) as spent, ThreadPoolExecutor(1) as thread:
            paths = [f"/v1/datasets/{form}-{count}-{turn}" for turn in range(repeats)]
            uploads = [thread.submit(writer.call, "", "PUT", path, body) for path in paths]
            while not uploads[-1].done():
                prober.call("", "GET", "/healthz")
                time.sleep(0.02)
        assert {upload.result() for upload in uploads} == {201}
        slowest = max(seconds for *_, seconds in prober.answers)
        rows.append([form, count, len(body) / 1e6, spent.cpu / repeats, 1000 * slowest])
    print_table(["Time by", "Series stored", "MB", "Server CPU s", "Slowest /healthz, ms"], rows)


def refusals(server):
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    rows = []
    for title, (_, build) in OVERSIZED.items():
        request = build()
        with stopwatch(server) as spent:
            status = send(server.client, request).status_code
        rows.append([title, status, spent.wall, spent.cpu])
    print_table(["Past the limit", "Status", "Wall s", "Server CPU s"], rows)


def main():
    starting()
    with serving() as server:
        requests(server)
        large_bodies(server)
    with serving() as server:
        refusals(server)
