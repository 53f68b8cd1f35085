"""Measuring what ten times the input costs in CPU and in memory.

A scenario takes a size and yields named requests, after which the server is as it was before.
Those named `None` are not reported.
"""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import orjson
import psutil

from benchmarks.harness import peak_megabytes, print_table, stopwatch
from benchmarks.storage import serving_on

HIGHEST_RATIO = 13
SMALLEST_MEGABYTES = 3  # Less than this cannot be told from what the allocator has at hand.
# Freed memory goes straight back to the system, so that a request cannot hide in what others left.
THRIFTY = {
    "MALLOC_MMAP_THRESHOLD_": "65536",
    "MALLOC_TRIM_THRESHOLD_": "0",
}


class Growth(NamedTuple):
    title: str
    scenario: Callable
    cpu_size: int
    memory_size: int  # Often larger, since the allocator has a few MB at hand that no gauge sees.


def json(body):
    return {"content": orjson.dumps(body), "headers": {"Content-Type": "application/json"}}


def forecast(name, series, model, **fields):
    body = {"series": series, "model": model, "horizon": 12} | fields
    return name, "POST", "/v1/forecast", json(body)


def reset_peak(pid):
    """The megabytes that the process has now."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return peak_megabytes(pid)


@contextmanager
def memory_gauge(server):
    """Afterwards, `.megabytes` is how far the server's peak rose, plus any child's rise."""
    process, done, rises = psutil.Process(server.process.pid), threading.Event(), [0.0]

    def look_at_children():
        with suppress(OSError, psutil.Error):
            rises.extend(peak_megabytes(c.pid) - before.get(c.pid, 0) for c in process.children())

    def watch_children():
        while not done.wait(0.02):
            look_at_children()

    used, before = SimpleNamespace(), {}
    for each in (process, *process.children()):
        with suppress(OSError):
            before[each.pid] = reset_peak(each.pid)
    threading.Thread(target=watch_children, daemon=True).start()
    yield used
    done.set()
    look_at_children()
    used.megabytes = peak_megabytes(process.pid) - before[process.pid] + max(rises)


def measure(server, requests, gauge, reading):
    readings = {}
    for name, method, path, options in requests:
        with gauge(server) as used:
            reply = server.client.request(method, path, **options)
        check_reply(name, reply)
        readings[name] = getattr(used, reading)
    return readings


def check_reply(name, reply):
    """Work that failed would be cheap."""
    assert reply.status_code in (200, 201, 204), (name, reply.text)
    assert b'"status":"failed"' not in reply.content, (name, reply.text[:1000])


def cpu_ms(server, scenario, size, rounds):
    sizes = [list(scenario(size)), list(scenario(10 * size))]
    readings = [[measure(server, r, stopwatch, "cpu") for r in sizes] for _ in range(rounds)]
    names = filter(None, readings[0][1])
    return {
        name: [1000 * min(both[i][name] for both in readings) for i in (0, 1)] for name in names
    }


def megabytes(scenario, size, backend, settings):
    """In a new server, since what earlier work has left free would hide the smaller size."""
    with ExitStack() as stack:
        with patch.dict(os.environ, THRIFTY):
            server = stack.enter_context(serving_on(backend, **settings))
        sizes = (max(size // 10, 1), size, 10 * size)  # The first loads what is loaded on use.
        _, less, more = (measure(server, scenario(n), memory_gauge, "megabytes") for n in sizes)
    return {name: [less[name], more[name]] for name in more if name}


def print_growths(growths, backend="SQLite", rounds=3, **settings):
    """A table for each. CPU is the best of `rounds`."""
    settings["threads"] = 1  # A worker process would start at some size, and count against it.
    with serving_on(backend, **settings) as server:
        for title, scenario, cpu_size, memory_size in growths:
            cpu = cpu_ms(server, scenario, cpu_size, rounds)
            memory = megabytes(scenario, memory_size, backend, settings)
            header = [title, f"CPU ms at {cpu_size:,}", "Tenfold", "Ratio"]
            header += [f"MB at {memory_size:,}", "Tenfold", "Ratio", f"Over {HIGHEST_RATIO}"]
            print_table(header, [row(name, *cpu[name], *memory.get(name, (0, 0))) for name in cpu])


def row(name, usual, tenfold, less, more):
    ratios = {"CPU": tenfold / usual, "memory": more / max(less, SMALLEST_MEGABYTES)}
    over = " and ".join(kind for kind, ratio in ratios.items() if ratio > HIGHEST_RATIO)
    memory_ratio = ratios["memory"] if less >= SMALLEST_MEGABYTES else ""
    return name, usual, tenfold, ratios["CPU"], less, more, memory_ratio, over
