"""Write this version's databases to `kept/`: python -m tests.store.keep_database

Run it for each release. What a released version wrote is never written again.
"""

import gzip
import json
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from app.forecasting.models import FAMILIES
from app.settings import Settings
from app.store.backup import back_up
from tests.databases import Postgres
from tests.fleets import monthly_series
from tests.servers import Server

KEPT = Path(__file__).parent / "kept"
SPECS = {name: {"type": name} for name in FAMILIES if name not in ("global", "pretrained")} | {
    "sarimax": {"type": "sarimax", "order": [1, 1, 1], "transform": "log"},
}


def business_series():
    """By name, a series and the options of its `auto` model: one for each shape of stored model."""
    rng, steps = np.random.default_rng(0), np.arange(840)

    def dated(values, start, frequency, **fields):
        values = np.round(values, 2).tolist()
        return {"id": "s0", "values": values, "start": start, "frequency": frequency, **fields}

    promotion = 1.0 * (steps % 17 < 3)
    daily = 200 + 30 * (steps % 7 > 4) + 25 * np.sin(steps / 58.13) + rng.normal(0, 5, 840)
    is_christmas = np.isin(steps, [358, 723])
    hourly = 50 + 20 * np.sin(steps * np.pi / 12) + 10 * (steps // 24 % 7 < 5) + rng.random(840)
    repaired = 100 + 40 * (steps[:60] > 30) + 80 * (steps[:60] == 12) + rng.normal(0, 2, 60)
    regressors = {
        "regressors": {"promotion": promotion[:800].tolist()},
        "future_regressors": {"promotion": promotion[800:].tolist()},
    }
    return {
        "promoted": (dated((daily + 60 * promotion)[:800], "2022-01-01", "D", **regressors), {}),
        "holidays": (dated(daily - 120 * is_christmas, "2022-01-01", "D"), {"holidays": "NZ"}),
        "zoned": (dated(hourly, "2024-03-01T00:00:00", "h", timezone="Europe/Berlin"), {}),
        "weekly": (dated(daily[::7], "2022-01-03", "W-MON"), {}),
        "sparse": (dated(rng.poisson(0.3, 90) * 6.0, "2022-01-03", "W-MON"), {}),
        "repaired": (dated(repaired, "2020-01-01", "MS"), {}),
    }


def shops():
    """Enough to learn across series, with attributes for groups, and closed on Sundays."""
    rng, week = np.random.default_rng(1), np.resize([1, 1, 1, 1.1, 1.3, 1.8, 0], 140)
    return [
        {
            "id": f"s{k}",
            "values": rng.poisson(30 * (k + 1) * week).tolist(),
            "start": "2024-01-01",
            "frequency": "D",
            "attributes": {"region": ("north", "south")[k % 2]},
        }
        for k in range(6)
    ]


def fill(client):
    def call(method, path, body):
        waits = path.startswith("models") and not path.endswith(("webhook", "schedule", "busy"))
        reply = client.request(method, f"/v1/{path}" + "?wait=120" * waits, json=body)
        assert reply.status_code in (200, 201), reply.text

    series = monthly_series(1, length=36)
    call("PUT", "datasets/sales", {"series": series})
    for name, spec in SPECS.items():
        call("PUT", f"models/{name}", {"dataset": "sales", "model": spec, "horizon": 3})
    prices = {"price": [9 + month % 5 for month in range(36)]}
    priced = series[0] | {"regressors": prices, "future_regressors": {"price": [9] * 6}}
    call("PUT", "datasets/priced", {"series": [priced]})
    body = {"dataset": "priced", "model": {"type": "auto_arima"}, "horizon": 3}
    call("PUT", "models/priced", body)
    for name, (item, options) in business_series().items():
        call("PUT", f"datasets/{name}", {"series": [item]})
        model = {"type": "auto", "members": ["local"], **options}
        call("PUT", f"models/{name}", {"dataset": name, "model": model, "horizon": 3})
    call("PUT", "datasets/shops", {"series": shops()})
    body = {"dataset": "shops", "horizon": 3, "groups": {"company": [], "region": ["region"]}}
    call("PUT", "models/shops", body)
    call("PUT", "models/shops/alerts/busy", {"above": 100})
    call("POST", "models/shops/runs", {"mode": "auto"})

    # One correction, and one new point.
    points = {"id": "s0", "timestamps": ["2022-06-01", "2023-01-01"], "values": [104, 101]}
    call("POST", "datasets/sales/observations", {"series": [points]})
    call("PUT", "models/sarimax/webhook", {"url": "https://app.invalid/forecasts"})
    call("POST", "models/sarimax/runs", {"mode": "auto"})
    call("POST", "models/sarimax/backtests", {"windows": 2})
    schedule = {"cron": "30 2 * * *", "timezone": "Europe/Berlin", "paused": True}
    call("PUT", "models/sarimax/schedule", schedule)


def replies(client):
    """What every later version must still answer, by path."""
    parts = ("runs/2", "forecast?run=1", "backtests/1", "schedule", "webhook")
    paths = ["datasets", "datasets/sales/series", "datasets/priced/series"]
    paths += [f"models/sarimax/{part}" for part in parts]
    paths += ["models/shops/forecast?group=region", "models/shops/alerts/busy"]
    horizons = dict.fromkeys([*SPECS, "priced", "shops"], 5) | dict.fromkeys(business_series(), 30)
    paths += [f"models/{name}{part}" for name in horizons for part in ("", "/forecast")]
    kept = {path: client.get(f"/v1/{path}").raise_for_status().json() for path in paths}
    # These are computed from what is stored, so only their plainest numbers are held to.
    for name, horizon in horizons.items():
        path = f"models/{name}/forecast?horizon={horizon}"
        points = [one["forecast"]["point"] for one in client.get(f"/v1/{path}").json()["results"]]
        kept[path] = {"results": [{"forecast": {"point": point}} for point in points]}
    overall = client.get("/v1/models/sarimax/accuracy").json()["overall"]
    kept["models/sarimax/accuracy"] = {"overall": {key: overall[key] for key in ("count", "mae")}}
    return kept


def write_database(folder, **settings):
    with Server(folder, **settings) as server:
        fill(server.client)
        expected = replies(server.client)
    with Server(folder, threads=0, **settings) as server:
        body = {"dataset": "sales", "model": {"type": "naive"}, "horizon": 3}
        assert server.client.put("/v1/models/unfinished?wait=0", json=body).status_code == 202
    return expected


def keep(backend, expected, contents):
    (folder := KEPT / version("forecastd")).mkdir(parents=True, exist_ok=True)
    for name, data in (("replies.json", json.dumps(expected).encode()), ("database", contents)):
        (folder / f"{backend}-{name}.gz").write_bytes(gzip.compress(data, mtime=0))


def main():
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        folder, url = Path(name), postgres.create_database()
        expected = write_database(folder)
        back_up(Settings(data_dir=folder / "data"), folder / "copy")
        keep("sqlite", expected, (folder / "copy").read_bytes())

        expected = write_database(folder, database_url=url)
        dump = subprocess.check_output(
            [postgres.programs / "pg_dump", "--no-owner", "--inserts", url]
        )
        # Without psql's own commands, any client can load it.
        lines = [line for line in dump.splitlines(keepends=True) if not line.startswith(b"\\")]
        keep("postgresql", expected, b"".join(lines))


if __name__ == "__main__":
    main()
