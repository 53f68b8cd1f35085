"""Seeded simulations of `auto`, and how often explicit fits reach statsmodels' maximum."""

import warnings

import numpy as np
from scipy.signal import lfilter

from benchmarks.competitions import all_of_m3
from benchmarks.harness import print_table, serving

DRAWS, LENGTH, HORIZON, NOISE = 1_000, 120, 12, 5
STEPS = np.arange(LENGTH + HORIZON)
PROCESSES = {
    "Noise": lambda e: 100 + e[0],
    "AR(1)": lambda e: 100 + lfilter([1], [1, -0.6], e[0]),
    "Random walk": lambda e: 300 + e[0].cumsum(axis=1),
    "Local level": lambda e: 300 + e[0] + 0.4 * e[1].cumsum(axis=1),
    "Trend and season": lambda e: 100 + 0.5 * STEPS + 20 * np.sin(STEPS * np.pi / 6) + e[0],
    "Steep line": lambda e: 100 + 2 * STEPS + e[0],
}


def _forecast(server, rows, model=None, horizon=HORIZON):
    series = [{"values": row.tolist(), "start": "2010-01", "frequency": "MS"} for row in rows]
    body = {"series": series, "horizon": horizon, "include": ["total"], "model": model or {}}
    return server.client.post("/v1/forecast", json=body).raise_for_status().json()["results"]


def _bounds(results, part):
    """By level, side and series."""
    pairs = [[(i["lower"], i["upper"]) for i in result[part]["intervals"]] for result in results]
    return np.moveaxis(np.array(pairs), 0, 2)


def _coverage(results, part, actual):
    return [
        100 * np.mean((low <= actual) & (actual <= high)) for low, high in _bounds(results, part)
    ]


def _points(results):
    return np.array([result["forecast"]["point"] for result in results])


def _continuous(server, process, rng):
    past, future = np.split(process(rng.normal(0, NOISE, (2, DRAWS, len(STEPS)))), [LENGTH], axis=1)
    spiked = past.copy()
    spiked[np.arange(DRAWS), rng.integers(LENGTH - 3, size=DRAWS)] += (
        rng.choice([-10, 10], DRAWS) * NOISE
    )
    results = _forecast(server, past)
    moved = np.abs(_points(results) - _points(_forecast(server, spiked))).max(axis=1) / NOISE
    steps, totals = (
        _coverage(results, "forecast", future),
        _coverage(results, "total", future.sum(axis=1)),
    )
    return *steps, *totals, 100 * np.mean(moved < 1)


def _sparse(server, chance, size, rng):
    shape = (DRAWS, len(STEPS))
    past, future = np.split(
        (rng.random(shape) < chance) * (1 + rng.poisson(size - 1, shape)), [LENGTH], 1
    )
    results, levels = _forecast(server, past), np.array([0.1, 0.9, 0.025, 0.975, 0.5])

    def pinball(quantiles):
        errors, weights = future - quantiles, levels[:, np.newaxis, np.newaxis]
        return np.maximum(weights * errors, (weights - 1) * errors).mean()

    ours = np.array([*_bounds(results, "forecast").reshape(4, DRAWS, HORIZON), _points(results)])
    loss = pinball(ours) / pinball(np.quantile(past, levels, axis=1, keepdims=True))
    return (
        *_coverage(results, "forecast", future),
        *_coverage(results, "total", future.sum(axis=1)),
        loss,
    )


def _likelihood_gains(server, rng):
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    pool = [(values, found.season) for found in all_of_m3() for values in found.train]
    for index in rng.choice(len(pool), 200, replace=False):
        values, season = pool[index]
        order = rng.integers([4, 2, 4]).tolist()
        seasonal = [*rng.integers(2, size=3).tolist(), season] if season > 1 else [0] * 4
        mean = None if order[1] or seasonal[1] else np.ones(len(values))
        with warnings.catch_warnings(action="ignore"):
            try:
                model = SARIMAX(values, mean, order, seasonal, simple_differencing=True)
                theirs = model.fit(disp=False, maxiter=200).llf
            except (ValueError, IndexError):  # It cannot start, or refuses overlapping lags.
                continue
        spec = {"type": "sarimax", "order": order, "seasonal_order": seasonal}
        yield _forecast(server, [values], spec, 1)[0]["metrics"]["log_likelihood"] - theirs


def main():
    rng, held = (
        np.random.default_rng(2027),
        ("Steps, 80%", "Steps, 95%", "Total, 80%", "Total, 95%"),
    )
    with serving() as server:
        rows = [(name, *_continuous(server, process, rng)) for name, process in PROCESSES.items()]
        print_table(("Process", *held, "Spike moves under 1 σ, %"), rows)
        rows = [(*kind, *_sparse(server, *kind, rng)) for kind in ((0.1, 2), (0.3, 4), (0.2, 20))]
        print_table(("Chance of demand", "Mean size", *held, "Pinball loss over history's"), rows)
        gains = np.array(list(_likelihood_gains(server, rng)))
    header = ("Explicit fits", "Within 0.05 of statsmodels or higher, %", "Higher by over 0.05, %")
    print_table(header, [(len(gains), 100 * np.mean(gains > -0.05), 100 * np.mean(gains > 0.05))])
