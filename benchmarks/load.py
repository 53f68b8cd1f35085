"""Mixed load from 64 loopback clients while fits use every core. LOAD_SECONDS sets how long."""

import http.client
import json
import multiprocessing
import os
import random
import threading
import time
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import psutil

from benchmarks.harness import cpu_seconds, print_table, serving

SECONDS = float(os.environ.get("LOAD_SECONDS", "60"))
CLIENTS = {
    "batch": 2,
    "refresh": 1,
    "single": 12,
    "append": 12,
    "churn": 2,
    "refused": 3,
    "read": 32,
}
STORED_SERIES = 1_000


def monthly(seed, length=96):
    noise = np.random.default_rng(seed).normal(size=length)
    values = 100 + noise.cumsum() + 10 * np.sin(np.arange(length) * np.pi / 6)
    return {
        "id": f"s{seed}",
        "values": values.round(2).tolist(),
        "start": "2015-01-01",
        "frequency": "MS",
    }


@cache
def forecast_body(count):
    series = [monthly(seed) for seed in range(count)]
    return json.dumps({"series": series, "horizon": 12, "model": {"type": "auto_arima"}})


class Caller:
    """One connection. The standard library's client leaves the most CPU to the server."""

    def __init__(self, port, number=0):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=150)
        self.number, self.random = number, random.Random(number)
        self.answers = []  # (kind, status, seconds)
        self.acknowledged = 0

    def call(self, kind, method, path, body=None):
        content = json.dumps(body) if isinstance(body, dict) else body
        started = time.perf_counter()
        try:
            self.connection.request(method, path, content, {"Content-Type": "application/json"})
            reply = self.connection.getresponse()
            reply.read()
            status = reply.status
        except (OSError, http.client.HTTPException):
            self.connection.close()
            status = "no reply"
        self.answers.append((kind, status, time.perf_counter() - started))
        if status in (429, 503):
            time.sleep(float(reply.headers["Retry-After"]))
        return status

    def pause(self, mean):
        time.sleep(self.random.uniform(0, 2 * mean))

    def batch(self):
        self.call("300 series in one call", "POST", "/v1/forecast", forecast_body(300))

    def single(self):
        self.call("one series in one call", "POST", "/v1/forecast", forecast_body(1))
        self.pause(0.5)

    def refresh(self):
        self.call("stored run", "POST", "/v1/models/load/runs?wait=120", {"mode": "reselect"})

    def append(self):
        point = {
            "id": f"w{self.number}",
            "values": [self.acknowledged],
            "offset": self.acknowledged,
        }
        status = self.call(
            "observation", "POST", "/v1/datasets/ledger/observations", {"series": [point]}
        )
        self.acknowledged += status == 200
        self.pause(0.5)

    def churn(self):
        name = f"churn-{self.number}"
        series = [monthly(self.random.randrange(10**6) * 10 + i) for i in range(10)]
        self.call("create and delete", "PUT", f"/v1/datasets/{name}", {"series": series})
        self.call("create and delete", "PUT", f"/v1/models/{name}", {"dataset": name, "horizon": 6})
        self.call("create and delete", "DELETE", f"/v1/models/{name}")
        self.call("create and delete", "DELETE", f"/v1/datasets/{name}")
        self.pause(1)

    def refused(self):
        self.call("bad input", "POST", "/v1/forecast", '{"series": [{"values": ["x"]}]}')
        self.pause(0.5)

    def read(self):
        series_id = f"s{self.random.randrange(STORED_SERIES)}"
        self.call("stored forecast", "GET", f"/v1/models/load/forecast?id={series_id}")
        self.pause(0.4)
        self.call("/healthz", "GET", "/healthz")
        self.pause(0.4)


def run_clients(port, roles):
    """In a process of their own, so that other clients' work is no part of their timings."""
    end = time.monotonic() + SECONDS
    callers = [Caller(port, number) for number, _ in roles]

    def repeat(caller, role):
        caller.pause(0.5)
        while time.monotonic() < end:
            getattr(caller, role)()

    threads = [
        threading.Thread(target=repeat, args=(caller, role))
        for caller, (_, role) in zip(callers, roles, strict=True)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    answers = [answer for caller in callers for answer in caller.answers]
    return answers, {f"w{c.number}": c.acknowledged for c in callers if c.acknowledged}


def prepare(client):
    series = [monthly(seed) for seed in range(STORED_SERIES)]
    client.put("/v1/datasets/load", json={"series": series}).raise_for_status()
    model = {"dataset": "load", "model": {"type": "auto_arima"}, "horizon": 12, "keep_runs": 3}
    client.put("/v1/models/load?wait=120", json=model).raise_for_status()
    client.put("/v1/datasets/ledger", json={"series": [{"values": [0]}]}).raise_for_status()


def lost_writes(client, acknowledged):
    items = client.get("/v1/datasets/ledger/series").json()["items"]
    stored = {item["id"]: item["values"] for item in items}
    return sum(len(set(range(n)) - set(stored.get(name, []))) for name, n in acknowledged.items())


def main():
    roles = list(enumerate(Counter(CLIENTS).elements()))
    groups = [[r for r in roles if (r[1] == "read") == reads] for reads in (True, False)]
    with serving() as server, multiprocessing.get_context("spawn").Pool(2) as pool:
        prepare(server.client)
        process, memory, cpu = psutil.Process(server.process.pid), [], cpu_seconds(server.process)
        running = pool.starmap_async(run_clients, [(server.port, group) for group in groups])
        started = time.monotonic()
        while not running.ready():
            memory.append(process.memory_info().rss / 1e6)
            running.wait(0.5)
        cores = (cpu_seconds(server.process) - cpu) / (time.monotonic() - started)
        (reads, _), (others, acknowledged) = running.get()
        lost = lost_writes(server.client, acknowledged)

    statuses, times = defaultdict(Counter), defaultdict(list)
    for kind, status, seconds in reads + others:
        statuses[kind][status] += 1
        times[kind].append(1000 * seconds)
    print(f"{len(roles)} clients for {SECONDS:g} s; the server used {cores:.2f} cores.\n")
    print_table(
        ["Request", "Statuses", "p50 ms", "p99 ms", "max ms"],
        [
            [
                kind,
                ", ".join(f"{count:,} × {status}" for status, count in statuses[kind].items()),
                *np.percentile(times[kind], [50, 99, 100]),
            ]
            for kind in sorted(times)
        ],
    )
    print_table(
        ["Fifth of the run", "1", "2", "3", "4", "5"],
        [["Median memory, MB", *(np.median(part) for part in np.array_split(memory, 5))]],
    )
    faults = sum(tally[500] + tally["no reply"] for tally in statuses.values())
    print(f"500s or dropped: {faults}. Lost writes: {lost} of {sum(acknowledged.values()):,}.")
    if faults or lost:
        raise SystemExit(1)
