"""What a second core gives one server, for a call and for a run. It needs two quiet cores."""

import os

import numpy as np
import orjson

from benchmarks.harness import print_table, serving, stopwatch

REPEATS = 3
CASES = [
    ("auto", "monthly", 3_000),
    ("auto", "daily", 400),
    ("auto_arima", "monthly", 5_000),
    ("auto_arima", "daily", 1_000),
]
SHAPES = {"monthly": ("MS", 72, 12), "daily": ("D", 730, 7)}


def made_up(shape, count):
    frequency, length, season = SHAPES[shape]
    random, steps = np.random.default_rng(count), np.arange(length)
    level = 200 + random.normal(0.1, 2, (count, length)).cumsum(axis=1)
    pattern = random.uniform(0, 30, (count, 1)) * np.sin(2 * np.pi * steps / season)
    values = (level + pattern + random.normal(0, 4, level.shape)).round(2)
    return [
        {"values": row, "start": "2020-01-01", "frequency": frequency} for row in values.tolist()
    ]


def send(server, method, path, content):
    headers = {"content-type": "application/json", "accept-encoding": "identity"}
    server.client.request(method, path, content=content, headers=headers).raise_for_status()


def best_of(server, path, body):
    """The seconds and the CPU seconds of the quickest try."""
    content, tries = orjson.dumps(body), []
    for _ in range(REPEATS):
        with stopwatch(server) as spent:
            send(server, "POST", path, content)
        tries.append((spent.wall, spent.cpu))
    return min(tries)


def timings(cores):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])  # The server inherits it.
    with serving() as server:
        os.sched_setaffinity(0, allowed)
        for kind, shape, count in CASES:
            series, name = made_up(shape, count), f"{kind}-{shape}"
            model = {"model": {"type": kind}, "horizon": 12}
            yield best_of(server, "/v1/forecast", {"series": series, **model})
            send(server, "PUT", f"/v1/datasets/{name}", orjson.dumps({"series": series}))
            send(
                server,
                "PUT",
                f"/v1/models/{name}?wait=120",
                orjson.dumps({"dataset": name, **model}),
            )
            yield best_of(server, f"/v1/models/{name}/runs?wait=120", {"mode": "reselect"})


def main():
    labels = [f"{k}, {n:,} {shape}, {way}" for k, shape, n in CASES for way in ("call", "run")]
    pairs = zip(labels, list(timings(1)), list(timings(2)), strict=True)
    print_table(
        ["Work", "One core, s", "Two cores, s", "Speed-up", "CPU on two / on one"],
        [[label, one[0], two[0], one[0] / two[0], two[1] / one[1]] for label, one, two in pairs],
    )
