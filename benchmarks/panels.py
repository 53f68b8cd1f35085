"""Real business panels over HTTP on one thread, beside Chronos-2.

`PANELS` names the panels, and `PANEL_MODELS` the columns and `new_items`, between commas. By
default it runs all that it can.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks._panel_tasks import quantiles_of, score, series_losses, tasks, windows
from benchmarks.harness import print_table, serving, stopwatch
from tests.servers import ROOT

MEMBERS = {
    "auto": None,
    "local": ["local"],
    "local_plain": ["local"],  # Without regressors and holidays.
    "with_pretrained": ["local", "global", "pretrained"],
}
NEED_THE_EXTRA = ("with_pretrained", "chronos")
MANY_SERIES, NEW_POINTS = 20, 3


class Figures(NamedTuple):
    loss: float
    coverage: float
    seconds: float


def _chosen(variable, known):
    names = os.environ.get(variable, "").replace(",", " ").split()
    if unknown := set(names) - set(known):
        sys.exit(f"{variable} has {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    return names


def _forecast(server, request, members):
    """The quantiles, and the server's CPU seconds."""
    body = request | {"model": request["model"] | {"members": members}}
    with stopwatch(server) as spent:
        reply = server.client.post("/v1/forecast", json=body, timeout=None)
    results = reply.raise_for_status().json()["results"]
    if failed := [(result["id"], result["error"]) for result in results if "error" in result]:
        raise RuntimeError(f"{len(failed)} series failed. The first: {failed[0]}")
    return np.array([quantiles_of(result) for result in results]), spent.cpu


def _has_calendar(task):
    return task["known_covariates"] or "holidays" in next(windows(task)).request["model"]


def _ours(server, column, panels):
    is_plain, members = column == "local_plain", MEMBERS[column]
    # As with the peer, loading the libraries and the network is not timed.
    noise = {"values": np.random.default_rng(0).normal(size=600).tolist()}
    warm_up = {"series": [noise], "horizon": 1, "levels": [20, 40, 60, 80, 95], "model": {}}
    _forecast(server, warm_up, members)
    for task in filter(_has_calendar, panels) if is_plain else panels:
        forecasts, seconds = [], 0.0
        for window in windows(task, with_calendar=not is_plain):
            quantiles, spent = _forecast(server, window.request, members)
            forecasts.append((window, quantiles))
            seconds += spent
        yield task["name"], Figures(*score(task, forecasts), seconds)


def _chronos(panels):
    command = [sys.executable, "-m", "benchmarks._peer_chronos", *(task["name"] for task in panels)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    ended = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True)
    for name, *figures in map(json.loads, ended.stdout.splitlines()):
        yield name, Figures(*figures)


def _cells(column, names):
    """The geometric mean of the losses, the mean coverage and the sum of the seconds."""
    if not column.keys() >= set(names):
        return ["", "", ""]
    losses, coverages, seconds = np.array([column[name] for name in names]).T
    return [f"{gmean(losses):.3f}", f"{100 * coverages.mean():.1f}", f"{seconds.sum():.1f}"]


def _print_columns(columns, panels):
    groups = {task["name"]: [task["name"]] for task in panels}
    for task in panels:
        groups.setdefault(f"All {task['kind']}", []).append(task["name"])
    if columns.get("local_plain"):
        groups["All with regressors or holidays"] = list(columns["local_plain"])
    groups["All"] = [task["name"] for task in panels]
    header = [cell for name in columns for cell in (f"Loss of {name}", "95% holds", "CPU s")]
    rows = [
        [label, *(cell for column in columns.values() for cell in _cells(column, names))]
        for label, names in groups.items()
    ]
    print_table(["Panel", *header], rows)


def _as_new_item(series):
    """From the third value before its end."""
    first = [i for i, value in enumerate(series["values"]) if value is not None][-NEW_POINTS]
    start = pd.date_range(series["start"], periods=first + 1, freq=series["frequency"])[-1]
    return series | {
        "values": series["values"][first:],
        "start": start.isoformat(),
        "regressors": {name: column[first:] for name, column in series["regressors"].items()},
    }


def _new_item_losses(server, task):
    """Of every tenth series in the last window, scaled by the history that was cut off."""
    *_, window = windows(task)
    series = list(window.request["series"])
    series[::10] = map(_as_new_item, series[::10])
    request = window.request | {"series": series}
    tables = (_forecast(server, request, MEMBERS[column])[0] for column in ("auto", "local"))
    return [np.nanmean(series_losses(window, table)[::10]) for table in tables]


def _print_new_items(server, panels):
    many = [task for task in panels if task["series"] >= MANY_SERIES]
    if losses := {task["name"]: _new_item_losses(server, task) for task in many}:
        losses["Geometric mean"] = gmean(list(losses.values()))
        rows = [(name, auto, local, auto / local) for name, (auto, local) in losses.items()]
        print_table(("Items of three points", "Loss of auto", "Loss of local", "Ratio"), rows)


def main():
    if not (panels := tasks()):
        print("The panels' files are absent.")
        return
    names = _chosen("PANELS", [task["name"] for task in panels])
    panels = [task for task in panels if task["name"] in names or not names]
    known = [*MEMBERS, "chronos", "new_items"]
    possible = [name for name in known if name not in NEED_THE_EXTRA or find_spec("chronos")]
    columns = {}
    with serving(threads=1, max_call_seconds=3_600, max_series_seconds=600) as server:
        for name in _chosen("PANEL_MODELS", known) or possible:
            if name == "new_items":
                _print_new_items(server, panels)
                continue
            figures = _chronos(panels) if name == "chronos" else _ours(server, name, panels)
            columns[name] = dict(figures)
            _print_columns({name: columns[name]}, panels)
    if len(columns) > 1:
        _print_columns(columns, panels)
