"""Every type of model over HTTP, on short, usual and long series, plain and otherwise."""

import numpy as np
import orjson

from benchmarks.harness import peak_megabytes, print_table, serving, stopwatch

LENGTHS = {60: 20, 600: 20, 6_000: 10, 60_000: 3}  # How many series of each length are averaged.
TAKING_REGRESSORS = [
    {"type": "auto"},
    {"type": "auto", "members": ["local"]},
    *({"type": name} for name in ("auto_arima", "autoreg", "arima_ann")),
    {"type": "sarimax", "order": [1, 1, 1], "seasonal_order": [0, 1, 1, 12]},
    {"type": "sarimax_grid", "p": [0, 1], "q": [0, 1], "P": [0], "D": [1]},
]
OTHERS = [
    {"type": name} for name in ("ets", "theta", "intermittent", "naive", "seasonal_naive", "drift")
]
CASES = [
    (spec | {"season_length": 12}, variant)
    for spec in TAKING_REGRESSORS + OTHERS
    for variant in ("plain", "gaps", "regressors")[: 3 if spec in TAKING_REGRESSORS else 2]
]


def name_of(spec):
    return spec.get("members", [spec["type"]])[0]


def simulated(length, variant="plain", season=12, seed=0):
    """A season, a random walk and noise. With 3% gaps or three regressors, if so named."""
    rng, steps = np.random.default_rng([length, seed]), np.arange(length)
    values = 1000 + 20 * np.sin(2 * np.pi * steps / season) + rng.normal(0, 3, length)
    values += 0.3 * rng.normal(size=length).cumsum()
    if variant == "regressors":
        x = rng.normal(size=(3, length + 12)).round(3)
        return {
            "values": (values + [4, -2, 1] @ x[:, :length]).round(2).tolist(),
            "regressors": dict(zip("abc", x[:, :length].tolist(), strict=True)),
            "future_regressors": dict(zip("abc", x[:, length:].tolist(), strict=True)),
        }
    is_gap = rng.random(length) < (0.03 if variant == "gaps" else 0)
    return {"values": np.where(is_gap, None, values.round(2)).tolist()}


def _cpu_ms(server, series, **fields):
    bodies = [orjson.dumps({"series": [one], "horizon": 12} | fields) for one in series]
    headers = {"Content-Type": "application/json"}
    with stopwatch(server) as spent:
        for body in bodies:
            server.client.post("/v1/forecast", content=body, headers=headers).raise_for_status()
    return 1000 * spent.cpu / len(bodies)


def _year_of_minutes():
    series = simulated(525_600, season=1440) | {"start": "2023-01-01", "frequency": "min"}
    with serving() as server:
        seconds = _cpu_ms(server, [series], horizon=1440) / 1000
        return "auto", seconds, peak_megabytes(server.process.pid)


def main():
    rows = []
    with serving() as server:
        for spec, variant in CASES:
            _cpu_ms(server, [simulated(60, variant)], model=spec)  # Loads what is loaded on use.
            times = [
                _cpu_ms(server, [simulated(n, variant, seed=i) for i in range(count)], model=spec)
                for n, count in LENGTHS.items()
            ]
            rows.append((name_of(spec), variant, *times, max(np.divide(times[1:], times[:-1]))))
    header = ("Type", "Series", *(f"CPU ms, {n:,} points" for n in LENGTHS), "Steepest step")
    print_table(header, rows)
    print_table(("A year of minutes", "CPU s", "Server's peak MB"), [_year_of_minutes()])
