"""Accuracy and interval coverage on every M3 series, and on M4's hourly and weekly ones."""

import os
from functools import partial

import numpy as np

from benchmarks.competitions import MEASURES, all_of_m3, forecast_over_http, m4
from benchmarks.harness import print_table, serving
from benchmarks.peers import run_peer

AUTOS = {"auto": None, "local": {"type": "auto", "members": ["local"]}}


def rows_of(label, collections, forecast):
    measured = [forecast(collection) for collection in collections]
    for collection, (scores, seconds) in zip(collections, measured, strict=True):
        yield collection.name, label, *scores.mean(axis=0), 1000 * seconds
    if len(collections) > 2:
        everything = np.concatenate([scores for scores, _ in measured])
        seconds = sum(len(scores) * seconds for scores, seconds in measured) / len(everything)
        yield (
            f"All of {collections[0].name.split()[0]}",
            label,
            *everything.mean(axis=0),
            1000 * seconds,
        )


def main():
    rows, long_ones = [], [found for kind in ("hourly", "weekly") if (found := m4(kind))]
    with serving() as server:
        for label, model in AUTOS.items():
            for collections in (all_of_m3(), long_ones):
                rows += rows_of(
                    label, collections, partial(forecast_over_http, server, model=model)
                )
        for kind in ("auto_arima", "ets", "theta", "seasonal_naive"):
            model = {"type": kind}
            rows += rows_of(kind, all_of_m3(), lambda c, m=model: forecast_over_http(server, c, m))
    # StatsForecast's AutoARIMA needs a quarter of an hour for M3.
    slow = ["AutoARIMA"] if os.environ.get("SLOW_PEERS") else []
    for peer in (f"StatsForecast {name}" for name in ("DynamicOptimizedTheta", "AutoETS", *slow)):
        rows += rows_of(peer, all_of_m3(), lambda c, p=peer: run_peer(p, c))
    print_table(("Data", "Model", *MEASURES, "CPU ms a series"), rows)
