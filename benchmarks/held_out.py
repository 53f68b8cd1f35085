"""Accuracy on M1 and Tourism. Tourism checks that gains carry over, so never tune on it."""

from functools import partial

from benchmarks.accuracy import AUTOS, rows_of
from benchmarks.competitions import MEASURES, competition, forecast_over_http
from benchmarks.harness import print_table, serving
from benchmarks.peers import run_peer


def main():
    rows = []
    with serving() as server:
        for name in ("M1", "Tourism"):
            parts = [competition(name, kind) for kind in ("yearly", "quarterly", "monthly")]
            for label, model in AUTOS.items():
                rows += rows_of(label, parts, partial(forecast_over_http, server, model=model))
            for peer in ("StatsForecast DynamicOptimizedTheta", "StatsForecast AutoETS"):
                rows += rows_of(peer, parts, partial(run_peer, peer))
    print_table(("Data", "Model", *MEASURES, "CPU ms a series"), rows)
