"""Groups: accuracy on real panels, the cost in a large run, and the solver beside a peer's."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from app.forecasting.groups.least_squares import Estimates, reconciled_means
from benchmarks._panel_tasks import tasks, windows
from benchmarks.harness import peak_megabytes, print_table, serving, stopwatch
from tests.fleets import every_item, finished_run, run_of
from tests.forecasts import budget
from tests.servers import ROOT

HORIZON = 12
PEERS = Path(os.environ.get("PEERS", ROOT / ".peers"))


def _level_errors(results, actual):
    """The mean squared error with and without reconciling, and what the 95% intervals hold."""
    means, shifts = np.array([(r["forecast"]["mean"], r["adjustment"]) for r in results]).swapaxes(
        0, 1
    )
    lower, upper = (
        np.array([r["forecast"]["intervals"][-1][side] for r in results])
        for side in ("lower", "upper")
    )
    held = ((lower <= actual) & (actual <= upper))[np.isfinite(actual)]
    return np.nanmean((means - actual) ** 2), np.nanmean((means - shifts - actual) ** 2), held


def _members(groups, series):
    return np.array(
        [[g["attributes"].items() <= s["attributes"].items() for s in series] for g in groups]
    )


def _largest_gap(series, levels):
    """Between a group's mean and the sum of its series', as a share of the mean."""
    groups = [group for level in levels for group in level]
    own, summed = (np.array([r["forecast"]["mean"] for r in rs]) for rs in (series, groups))
    return np.max(np.abs(_members(groups, series) @ own - summed) / np.abs(summed).clip(1e-9))


def _in_calls(server, task, groups):
    errors, held, gaps = [], [], []
    for window in windows(task):
        body = window.request | {"groups": groups}
        reply = server.client.post("/v1/forecast", json=body).raise_for_status().json()
        series = reply["results"]
        errors.append([_level_errors(series, window.actual)[:2]])
        gaps.append(_largest_gap(series, reply["groups"].values()))
        for results in reply["groups"].values():
            actual = [window.actual[chosen].sum(axis=0) for chosen in _members(results, series)]
            *squares, is_held = _level_errors(results, np.array(actual))
            errors[-1].append(squares)
            held.append(is_held)
    ratios = np.sqrt(np.divide(*np.mean(errors, axis=0).T))
    overall = np.exp(np.log(ratios).mean())
    return overall, ratios[0], ratios.max(), 100 * np.concatenate(held).mean(), max(gaps)


def _stored_gap(client, task, groups):
    """The largest gap in a run, in a refresh with the second window's data, and at other levels."""
    first, second = (window.request for window in windows(task))
    dataset, model = f"/v1/datasets/{task['name']}", f"/v1/models/{task['name']}"

    def gap(**query):
        def read(**more):
            return list(every_item(client, f"{model}/forecast", "results", **query, **more))

        return _largest_gap(read(), [read(group=name) for name in groups])

    client.put(dataset, json={"series": first.pop("series")}).raise_for_status()
    client.put(model, json=first | {"dataset": task["name"], "groups": groups}).raise_for_status()
    finished_run(client, task["name"])
    client.post(f"{dataset}/observations", json={"series": second["series"]}).raise_for_status()
    client.post(f"{model}/runs", json={"mode": "advance"}).raise_for_status()
    assert finished_run(client, task["name"], 2)["status"] == "succeeded"
    return max(gap(run=1), gap(run=2), gap(levels=50))


def accuracy():
    rows = []
    with serving(max_call_seconds=900) as server:
        for task in (task for task in tasks() if task.get("groups")):
            groups = {"/".join(names) or "all": names for names in task["groups"]}
            in_calls = _in_calls(server, task, groups)
            rows.append((task["name"], *in_calls, _stored_gap(server.client, task, groups)))
    errors = ("RMSE, all levels", "Series", "Worst level")
    print_table(("Panel", *errors, "95% holds", "Gap in a call", "Gap when stored"), rows)


def large_run(stores=100, items=1_000, length=60):
    rng, season = np.random.default_rng(0), 1 + 0.2 * np.sin(np.arange(length) * np.pi / 6)
    rates = rng.lognormal(3, 1, (stores * items, 1)) * season * rng.lognormal(0, 0.05, length)
    series = [
        {
            "values": row,
            "start": "2020-01-01",
            "frequency": "MS",
            "attributes": {"store": str(n // items), "item": str(n % items)},
        }
        for n, row in enumerate(rng.poisson(rates).tolist())
    ]
    groups = {"company": [], "store": ["store"], "item": ["item"]}
    with serving(threads=1) as server:  # So that one process does all the work.
        server.client.put("/v1/datasets/d", json={"series": series}).raise_for_status()
        with stopwatch(server) as forecasting:
            body = {"dataset": "d", "horizon": HORIZON, "groups": groups}
            server.client.put("/v1/models/m?wait=0", json=body).raise_for_status()
            _wait_for(server, lambda run: run["stage"] == "reconcile")
        with stopwatch(server) as reconciling:
            _wait_for(server, lambda run: run["status"] == "succeeded")
        row = len(series), forecasting.cpu, reconciling.cpu, peak_megabytes(server.process.pid)
    print_table(("Series", "Forecasting, CPU s", "Reconciling, CPU s", "Peak MB"), [row])


def _wait_for(server, condition):
    while not condition(run := run_of(server.client, "m", 1)):
        assert not run["finished_at"], run
        time.sleep(0.25)


def _peer(name, summing, means, variances):
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        design = np.vstack([summing, np.eye(summing.shape[1])])
        np.savez(file.name, summing=design, means=means, variances=variances)
        subprocess.run(
            [
                PEERS / "bin" / "python",
                Path(__file__).with_name("_peer_groups.py"),
                file.name,
                name,
            ],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            check=True,
        )
        reply = np.load(file.name)
        return float(reply["seconds"]), reply["means"]


def solver(stores=50, items=100):
    rng, (store, item) = np.random.default_rng(0), np.divmod(np.arange(stores * items), items)
    summing = np.vstack([store >= 0, np.eye(stores)[:, store], np.eye(items)[:, item]])
    bottom = rng.lognormal(4, 0.5, (stores * items, HORIZON))
    means = np.vstack([summing @ bottom * rng.normal(1, 0.05, (len(summing), HORIZON)), bottom])
    variances = means[:, 0] * rng.uniform(1, 3, len(means))
    estimates = np.array([means, np.outer(variances, np.ones(HORIZON))])
    groups, series = (Estimates(*part) for part in np.split(estimates, [len(summing)], axis=1))
    unbounded = np.tile([-np.inf, np.inf], (len(bottom), 1))
    with threadpool_limits(1):
        started = time.process_time()
        ours = reconciled_means(csr_array(summing), series, groups, unbounded, budget())
        rows = [("forecastd", time.process_time() - started, 0.0)]
    for name in ("MinTrace", "MinTraceSparse"):
        seconds, theirs = _peer(name, summing, means, variances)
        rows.append((name, seconds, np.abs(theirs[len(summing) :] / ours - 1).max()))
    print_table((f"{len(bottom):,} series", "CPU s", "Largest relative difference"), rows)


def main():
    accuracy()
    large_run()
    solver()
