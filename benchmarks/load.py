"""Mixed load from loopback clients while fits use every core. LOAD_SECONDS sets how long.

It fails if an answer is wrong, the service logs an error, or something acknowledged is lost.
"""

import multiprocessing
import os
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import psutil

from benchmarks import _roles as roles
from benchmarks.harness import cpu_seconds, print_table, serving
from tests.databases import Postgres, postgres_programs
from tests.receivers import Receiver

SECONDS = float(os.environ.get("LOAD_SECONDS", "60"))
CLIENTS = {
    roles.Batch: 2,
    roles.Single: 10,
    roles.Learner: 1,
    roles.Refresher: 1,
    roles.ShopRefresher: 1,
    roles.Reader: 26,
    roles.Planner: 4,
    roles.Refused: 3,
    roles.Churner: 2,
    roles.Appender: 10,
    roles.Editor: 2,
}


def other_databases(stack):
    """By name, those to pull from and publish to. Each gets a client of its own."""
    urls = {"sqlite": f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/shop.db"}
    if postgres_programs():
        urls["postgres"] = stack.enter_context(Postgres()).create_database()
    return urls


def prepared_clients(server, urls, receiver):
    kinds = list(Counter(CLIENTS).elements())
    clients = [kind(server.port, number) for number, kind in enumerate(kinds)]
    for number, (name, url) in enumerate(urls.items(), len(kinds)):
        clients.append(roles.Nightly(server.port, number, name, url))
    roles.prepare_shared(server.client)
    for client in clients:
        client.prepare(server.client, receiver)
    return clients


def run_clients(clients):
    """In a process of their own, so that other clients' work is no part of their timings."""
    end = time.monotonic() + SECONDS
    with ThreadPoolExecutor(len(clients)) as threads:
        list(threads.map(lambda client: client.repeat_until(end), clients))
    return clients


def resident_megabytes(server):
    """Of the server, and of all its worker processes."""
    process, workers = psutil.Process(server.process.pid), 0
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            workers += child.memory_info().rss
    return process.memory_info().rss / 1e6, workers / 1e6


def apply_load(server, clients):
    """The clients as they are afterwards, samples of the memory, and the cores that were used."""
    groups = [[c for c in clients if isinstance(c, roles.Reader) == is_] for is_ in (True, False)]
    with multiprocessing.get_context("spawn").Pool(len(groups)) as pool:
        memory, cpu, started = [], cpu_seconds(server.process), time.monotonic()
        running = pool.map_async(run_clients, groups)
        while not running.ready():
            memory.append(resident_megabytes(server))
            running.wait(0.5)
        cores = (cpu_seconds(server.process) - cpu) / (time.monotonic() - started)
        return [client for group in running.get() for client in group], np.array(memory), cores


def print_answers(clients):
    statuses, times = defaultdict(Counter), defaultdict(list)
    for kind, status, seconds in (answer for client in clients for answer in client.answers):
        statuses[kind][status] += 1
        times[kind].append(1000 * seconds)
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


def print_memory(memory):
    samples = {"Server": memory[:, 0], "Worker processes": memory[:, 1], "All": memory.sum(axis=1)}
    print_table(
        ["Median MB, by fifth of the run", "1", "2", "3", "4", "5"],
        [[name, *map(np.median, np.array_split(each, 5))] for name, each in samples.items()],
    )


def settings_for(urls):
    threads = max(len(psutil.Process().cpu_affinity()), 2)  # So that there is a worker process.
    settings = {"webhook_allow": "127.0.0.1", "threads": threads}
    for name, url in urls.items():
        settings[f"sources__{name}"] = settings[f"destinations__{name}"] = url
    return settings


def logged_errors(server):
    return [line for line in server.log.read_text().splitlines() if '"level": "error"' in line]


def main():
    with ExitStack() as stack:
        urls, receiver = other_databases(stack), stack.enter_context(Receiver())
        server = stack.enter_context(serving(**settings_for(urls)))
        clients, memory, cores = apply_load(server, prepared_clients(server, urls, receiver))
        for client in clients:
            client.audit(server.client, receiver)
        faults = [fault for client in clients for fault in client.faults] + logged_errors(server)

    print(f"{len(clients)} clients for {SECONDS:g} s; the server used {cores:.2f} cores.\n")
    print_answers(clients)
    print_memory(memory)
    acknowledged = sum((client.acknowledged for client in clients), Counter())
    lost = sum((client.lost for client in clients), Counter())
    rows = [[kind, f"{count:,}", f"{lost[kind]:,}"] for kind, count in acknowledged.items()]
    print_table(["Checked", "Acknowledged", "Lost"], rows)
    print(f"500s, other wrong answers and logged errors: {len(faults)}.", *faults[:20], sep="\n")
    if faults or lost:
        raise SystemExit(1)
