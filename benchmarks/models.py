"""Every type of model over HTTP, on short, usual and long series, plain and otherwise."""

import numpy as np

from benchmarks.harness import print_table, serving, stopwatch

LENGTHS = (60, 600, 6_000, 60_000)
SPECS = [{"type": name} for name in ("auto", "auto_arima", "autoreg", "arima_ann")] + [
    {"type": "sarimax", "order": [1, 1, 1], "seasonal_order": [0, 1, 1, 12]},
    {"type": "sarimax_grid", "p": [0, 1], "q": [0, 1], "P": [0], "D": [1]},
]
PLAIN_SPECS = [
    {"type": name} for name in ("ets", "theta", "intermittent", "naive", "seasonal_naive", "drift")
]


def _series(length, variant, season=12):
    rng, steps = np.random.default_rng(length), np.arange(length)
    values = 500 + 20 * np.sin(2 * np.pi * steps / season) + rng.normal(0, 3, length)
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


def _cpu_ms(server, body):
    """Repeated, since the system counts CPU time in hundredths of a second."""

    def timed(repeats):
        with stopwatch(server) as spent:
            for _ in range(repeats):
                server.client.post("/v1/forecast", json=body).raise_for_status()
        return spent

    repeats = max(1, int(0.15 / timed(1).wall))
    return 1000 * timed(repeats).cpu / repeats


def _year_of_minutes():
    series = _series(525_600, "plain", 1440) | {"start": "2023-01-01", "frequency": "min"}
    with serving() as server:
        seconds = _cpu_ms(server, {"series": [series], "horizon": 1440}) / 1000
        with open(f"/proc/{server.process.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return "auto", seconds, peak / 1000


def main():
    cases = [(spec, variant) for spec in SPECS for variant in ("plain", "gaps", "regressors")]
    cases += [(spec, variant) for spec in PLAIN_SPECS for variant in ("plain", "gaps")]
    rows = []
    with serving() as server:
        for spec, variant in cases:
            model = spec | {"season_length": 12}
            bodies = (
                {"series": [_series(n, variant)], "model": model, "horizon": 12} for n in LENGTHS
            )
            rows.append((spec["type"], variant, *(_cpu_ms(server, body) for body in bodies)))
    print_table(("Type", "Series", *(f"CPU ms, {n:,} points" for n in LENGTHS)), rows)
    print_table(("A year of minutes", "CPU s", "Server's peak MB"), [_year_of_minutes()])
