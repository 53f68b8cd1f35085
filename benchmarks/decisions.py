"""Whether order-up-to levels, monthly sums and crossings keep their promises, and their cost."""

import numpy as np

from benchmarks.harness import print_table, serving, stopwatch

DRAWS, LENGTH, HORIZON = 1_000, 350, 77  # From 1 January 2024, through the end of February 2025.
SHAPE = (DRAWS, LENGTH + HORIZON)
WEEK = np.resize([-8.0, -6, -4, 0, 4, 12, 2], SHAPE[1])
MONTHS = [slice(335, 366), slice(366, 397), slice(397, 425)]


def _walk(rng):
    walk = rng.normal(0, 2, SHAPE).cumsum(axis=1)
    return 300 + walk - walk[:, [LENGTH - 1]]  # All end alike, so that one threshold suits them.


# Each with a threshold that about half of its series pass.
PROCESSES = {
    "Counts, 0.6 a day": (lambda rng: rng.poisson(0.6, SHAPE), 3.5),
    "Counts, 5 a day": (lambda rng: rng.poisson(5, SHAPE), 11.5),
    "Lumpy counts": (lambda rng: (rng.random(SHAPE) < 0.2) * rng.geometric(0.25, SHAPE), 10.5),
    "Random walk": (_walk, 312),
    "Weekly season": (lambda rng: 100 + WEEK + rng.normal(0, 5, SHAPE), 120),
}


def _forecast(server, rows, **options):
    series = [
        {"values": row[:LENGTH].tolist(), "start": "2024-01-01", "frequency": "D"} for row in rows
    ]
    body = {"series": series, "horizon": HORIZON, "levels": [95], **options}
    return (
        server.client.post("/v1/forecast", json=body, timeout=None)
        .raise_for_status()
        .json()["results"]
    )


def _calibration(server, values, threshold):
    options = {"quantiles": [0.9], "cumulative": True, "aggregate": "MS", "above": threshold}
    results, future = _forecast(server, values, **options), values[:, LENGTH:]
    stock = np.array([result["cumulative"]["quantiles"][0]["values"] for result in results])
    covered = (future.cumsum(axis=1) <= stock).mean(axis=0)
    months = np.array([values[:, month].sum(axis=1) for month in MONTHS]).T
    lower, upper = (
        np.array([result["aggregate"]["intervals"][0][side][:3] for result in results])
        for side in ("lower", "upper")
    )
    chances = np.mean([result["crossing"]["probability"] for result in results], axis=0)
    passed = (np.maximum.accumulate(future, axis=1) > threshold).mean(axis=0)
    held = np.mean((lower <= months) & (months <= upper))
    return [100 * share for share in (*covered[[6, 27]], held, np.abs(chances - passed).max())]


def _costs(server, values):
    for options in ({}, {"cumulative": True}, {"aggregate": "MS"}, {"above": 312}, {"paths": 100}):
        with stopwatch(server) as spent:
            _forecast(server, values, model={"type": "naive"}, **options)
        yield next(iter(options), "none"), 1000 * spent.cpu / len(values)


def main():
    rng = np.random.default_rng(2027)
    with serving(threads=1, max_call_seconds=3_600) as server:
        header = ("Process", "90% covers 7 days", "28 days", "Months, 95%", "Crossing, worst gap")
        rows = [
            (name, *_calibration(server, process(rng), threshold))
            for name, (process, threshold) in PROCESSES.items()
        ]
        print_table(header, rows)
        print_table(("Option", "CPU ms a series"), list(_costs(server, _walk(rng))))
