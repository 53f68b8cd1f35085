"""What the benchmarks share: a server, a stopwatch and a table."""

import ctypes
import tempfile
import time
from contextlib import contextmanager
from types import SimpleNamespace

from tests.servers import ROOT, Server

OUTSIDE_DATA = ROOT.parent / "shared" / "data"


@contextmanager
def serving(**settings):
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        yield server


def cpu_seconds(process):
    """From the process's own clock, since /proc counts in hundredths of a second."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


@contextmanager
def stopwatch(server):
    """Afterwards, `.wall` and `.cpu` hold the seconds that passed and those the server used."""
    spent, cpu, wall = SimpleNamespace(), cpu_seconds(server.process), time.perf_counter()
    yield spent
    spent.wall, spent.cpu = time.perf_counter() - wall, cpu_seconds(server.process) - cpu


def print_table(header, rows):
    def cell(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return str(value)

    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
    print()
