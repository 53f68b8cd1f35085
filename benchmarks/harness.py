"""What the benchmarks share: a server, a stopwatch and a table."""

import ctypes
import tempfile
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil

from tests.servers import ROOT, Server

OUTSIDE_DATA = ROOT.parent / "shared" / "data"


@contextmanager
def serving(**settings):
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        yield server


def cpu_seconds(process):
    """With its children, running or ended. From their clocks, since /proc counts in hundredths."""
    parent, total = psutil.Process(process.pid), 0
    for each in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, OSError):
            clock, times = ctypes.c_int(), each.cpu_times()
            ctypes.CDLL(None).clock_getcpuclockid(each.pid, ctypes.byref(clock))
            total += time.clock_gettime(clock.value) + times.children_user + times.children_system
    return total


def peak_megabytes(pid):
    with open(f"/proc/{pid}/status") as status:  # That of an ended process has no such line.
        return sum(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e6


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
