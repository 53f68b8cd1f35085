"""What nightly refreshes of daily series store, and what deleting their runs gives back."""

import time
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, serving

SERIES, DAYS, NIGHTS, HORIZON = 200, 730, 30, 28


def daily_values(count):
    random, steps = np.random.default_rng(0), np.arange(DAYS + NIGHTS)
    week = 1 + 0.2 * random.normal(size=(count, 7))[:, steps % 7]
    year = 1 + 0.3 * np.sin(2 * np.pi * steps / 365.25 + random.uniform(0, 6, (count, 1)))
    return random.poisson(random.uniform(20, 200, (count, 1)) * week.clip(0.2) * year)


def series_from(values, first, end):
    start, rows = str(np.datetime64("2022-01-01") + first), values[:, first:end].tolist()
    place = {"start": start, "frequency": "D"}
    return {"series": [{"id": f"s{i}", "values": row, **place} for i, row in enumerate(rows)]}


def main():
    values, model = (
        daily_values(SERIES),
        {"dataset": "d", "horizon": HORIZON, "model": {"type": "auto", "holidays": "US"}},
    )
    with serving() as server:
        client, file = server.client, Path(server.environment["FORECASTD_DATA_DIR"], "forecastd.db")

        def megabytes():
            """Of the database's file, once the service has had time to tidy it."""
            time.sleep(7)
            return file.stat().st_size / 1e6

        client.put("/v1/datasets/d", json=series_from(values, 0, DAYS)).raise_for_status()
        client.put("/v1/models/m?wait=120", json=model).raise_for_status()
        first = megabytes()
        for day in range(DAYS, DAYS + NIGHTS):
            client.post("/v1/datasets/d/observations", json=series_from(values, day, day + 1))
            assert client.post("/v1/models/m/runs?wait=120").json()["status"] == "succeeded"
        last = megabytes()
        client.put("/v1/models/m", json=model | {"keep_runs": 1}).raise_for_status()
        each = 1e6 * (last - first) / (SERIES * NIGHTS)
        print_table(
            [
                "First run, MB",
                f"{NIGHTS} nights later, MB",
                "Bytes a series a night",
                "One run kept, MB",
            ],
            [[first, last, each, megabytes()]],
        )
