"""Seeded simulations of the local model: skewed demand, and calendar effects found by chance.

`DRAWS` is the number of series for each row of the tables.
"""

import os

import numpy as np

from benchmarks.harness import print_table, serving

DRAWS = int(os.environ.get("DRAWS", 200))
LOCAL = {"type": "auto", "members": ["local"]}
# The frequency, the length and the horizon.
SHAPES = [("h", 672, 48), ("D", 365, 28), ("D", 60, 14), ("W", 156, 13), ("MS", 48, 12)]
# The true mean, and how values are drawn.
DEMANDS = {
    "Poisson": (3, lambda rng, shape: rng.poisson(3, shape)),
    "Negative binomial": (5, lambda rng, shape: rng.negative_binomial(1, 1 / 6, shape)),
    "Gamma": (40, lambda rng, shape: rng.gamma(0.8, 50, shape)),
    "Lognormal": (np.exp(3.5), lambda rng, shape: rng.lognormal(3, 1, shape)),
    "Bulk orders": (
        10,
        lambda rng, shape: rng.poisson(5, shape) + 100 * (rng.random(shape) < 0.05),
    ),
}
# The frequency, the length, and how values are drawn for rows of step numbers.
WITHOUT_A_CALENDAR = {
    "Daily noise": ("D", 800, lambda rng, steps: 100 + rng.normal(0, 10, steps.shape)),
    "Daily counts": ("D", 800, lambda rng, steps: rng.poisson(4 + 2 * (steps % 7 > 4))),
    "Daily walk": (
        "D",
        800,
        lambda rng, steps: 100 * np.exp(rng.normal(0, 0.02, steps.shape).cumsum(axis=1)),
    ),
    "Weekly, smooth season": (
        "W",
        160,
        lambda rng, steps: rng.lognormal(5 + 0.2 * np.sin(2 * np.pi * steps / 52.18), 0.1),
    ),
    "Monthly, smooth season": (
        "MS",
        96,
        lambda rng, steps: rng.lognormal(5 + 0.2 * np.sin(2 * np.pi * steps / 12), 0.05),
    ),
}


def _forecast(server, rows, frequency, model, **options):
    start = {"start": "2023-01-01", "frequency": frequency}  # A Sunday, as `W` needs.
    body = {"series": [{"values": row.tolist()} | start for row in rows], "model": model} | options
    reply = server.client.post("/v1/forecast", json=body, timeout=None)
    return reply.raise_for_status().json()["results"]


def _steady(server, name, shape, rng):
    (truth, draw), (frequency, length, horizon) = DEMANDS[name], shape
    past, future = np.split(draw(rng, (DRAWS, length + horizon)), [length], axis=1)
    options = {"horizon": horizon, "levels": [95], "include": ["total"]}
    results = _forecast(server, past, frequency, LOCAL, **options)
    mean = np.mean([result["forecast"]["mean"] for result in results])
    bounds = [result["total"]["intervals"][0] for result in results]
    pairs = zip(bounds, future.sum(axis=1), strict=True)
    held = np.mean([bound["lower"] <= total <= bound["upper"] for bound, total in pairs])
    return name, frequency, length, mean / truth, 100 * held


def _share_given_an_effect(server, frequency, length, draw, rng):
    """Over a year ahead, so that every date and holiday comes."""
    rows = draw(rng, np.tile(np.arange(length), (DRAWS, 1)))
    options = {"horizon": {"D": 366, "W": 53, "MS": 12}[frequency], "include": ["components"]}
    results = _forecast(server, rows, frequency, LOCAL | {"holidays": "US"}, **options)
    effects = (result["components"]["holidays"].values() for result in results)
    return 100 * np.mean([any(map(any, parts)) for parts in effects])


def main():
    rng = np.random.default_rng(2027)
    with serving(max_call_seconds=3_600) as server:
        rows = [_steady(server, name, shape, rng) for name in DEMANDS for shape in SHAPES]
        header = ("Demand", "Frequency", "Points", "Mean over the truth", "95% totals hold, %")
        print_table(header, rows)
        shares = {
            name: _share_given_an_effect(server, *kind, rng)
            for name, kind in WITHOUT_A_CALENDAR.items()
        }
    shares[f"All {len(shares) * DRAWS:,}"] = np.mean(list(shares.values()))
    print_table(("No calendar effect, with holidays asked for", "Given one, %"), shares.items())
