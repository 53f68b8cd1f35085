"""Simulated daily series of three years with holidays, beside Prophet and MLForecast."""

import json
import os
import subprocess
from pathlib import Path

import holidays
import numpy as np
import pandas as pd

from benchmarks.harness import print_table, serving, stopwatch
from tests.servers import ROOT

START, DAYS, HORIZON = "2022-01-01", 1_096, 28
# The peer, the number of series, and how many of them go into one call.
CONTESTS = [("Prophet", 10, 1), ("MLForecast", 100, 100)]


def _series(count, rng):
    days = pd.date_range(START, periods=DAYS + HORIZON)
    is_holiday = days.isin(pd.DatetimeIndex(list(holidays.US(years=set(days.year)))))
    shapes = np.array([days.dayofweek > 4, np.cos(2 * np.pi * days.dayofyear / 365.25), is_holiday])
    logs = rng.normal([0.3, 0.15, -0.5], 0.1, (count, 3)) @ shapes + rng.normal(5, 1, (count, 1))
    return rng.lognormal(logs + rng.normal(0, 0.005, logs.shape).cumsum(axis=1), 0.08)


def _ours(server, past, per_call, members):
    model, points = {"type": "auto", "holidays": "US", "members": members}, []
    with stopwatch(server) as spent:
        for rows in np.split(past, len(past) // per_call):
            series = [{"values": row, "start": START, "frequency": "D"} for row in rows.tolist()]
            body = {"series": series, "model": model, "horizon": HORIZON}
            reply = server.client.post("/v1/forecast", json=body, timeout=None).raise_for_status()
            points += [result["forecast"]["point"] for result in reply.json()["results"]]
    return spent.cpu, points


def _peer(name, past):
    output = subprocess.check_output(
        [ROOT / ".peers" / "bin" / "python", Path(__file__).with_name("_peer_daily.py"), name],
        input=json.dumps([START, HORIZON, past.tolist()]).encode(),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    return json.loads(output)


def main():
    rng, rows = np.random.default_rng(0), []
    with serving(threads=1) as server:
        _ours(server, _series(1, rng)[:, :DAYS], 1, None)
        for peer, count, per_call in CONTESTS:
            past, actual = np.split(_series(count, rng), [DAYS], axis=1)
            measured = {
                "auto": _ours(server, past, per_call, None),
                "local": _ours(server, past, per_call, ["local"]),
                peer: _peer(peer, past),
            }
            for name, (seconds, points) in measured.items():
                error = 100 * np.mean(np.abs(points / actual - 1))
                rows.append((per_call, name, 1000 * seconds / count, error))
    print_table(("Series in a call", "Model", "CPU ms a series", "MAPE"), rows)
