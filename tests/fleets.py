"""Worker processes, work to give them, and waiting for what they do."""

import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np

from tests.servers import ROOT, environment

# On `long_series`, a search that goes on for hours. It needs a raised time limit.
ENDLESS_MODEL = {
    "type": "sarimax_grid",
    **{order: list(range(8)) for order in ("p", "q")},
    **{order: list(range(4)) for order in ("P", "Q")},
    "season_length": 24,
}


class Worker:
    """`forecastd worker`. Keyword arguments are settings."""

    def __init__(self, folder, **settings):
        self.log = Path(folder) / f"worker-{uuid.uuid4().hex[:8]}.log"
        self.environment = environment(data_dir=Path(folder) / "data", **settings)

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "app", "worker"],
                cwd=ROOT,
                env=self.environment,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: '"working"' in self.log.read_text() or self.process.poll() is not None)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def eventually(condition, seconds=180):
    """The first true value of `condition`. The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return value


def monthly_series(count, length=48, seed=0):
    random = np.random.default_rng(seed)
    season = 10 * np.sin(np.arange(length) * np.pi / 6)
    values = 100 + season + random.normal(size=(count, length)).cumsum(axis=1)
    return [
        {"id": f"s{position}", "values": row, "start": "2020-01-01", "frequency": "MS"}
        for position, row in enumerate(values.round(2).tolist())
    ]


def long_series():
    values = np.random.default_rng(0).normal(size=20_000).cumsum()
    return [{"id": "long", "values": values.round(2).tolist()}]


def put_model(client, name, series, spec="naive", wait=120):
    """Store a dataset and a model, both called `name`, and return the model's first run."""
    client.put(f"/v1/datasets/{name}", json={"series": series}).raise_for_status()
    body = {
        "dataset": name,
        "model": {"type": spec} if isinstance(spec, str) else spec,
        "horizon": 3,
    }
    reply = client.put(f"/v1/models/{name}", json=body, params={"wait": wait})
    return reply.raise_for_status().json()["latest_run"]


def run_of(client, name, number=1):
    return client.get(f"/v1/models/{name}/runs/{number}").raise_for_status().json()


def finished_run(client, name, number=1):
    eventually(lambda: run_of(client, name, number)["finished_at"])
    return run_of(client, name, number)


def every_item(client, path, key="items", **parameters):
    page = {"next": ""}
    while page["next"] is not None:
        cursor = {"cursor": page["next"]} if page["next"] else {}
        reply = client.get(path, params={"limit": 1000, **parameters, **cursor})
        page = reply.raise_for_status().json()
        yield from page[key]


def assert_whole(client, name, number, series):
    """The run succeeded, with exactly one good result for each of the series."""
    run, count = finished_run(client, name, number), len(series)
    assert (run["status"], run["progress"]) == ("succeeded", {"done": count, "total": count})
    assert (sum(run["counts"].values()), run["counts"]["failed"]) == (count, 0)
    results = every_item(client, f"/v1/models/{name}/forecast", "results", run=number)
    assert [result["id"] for result in results] == [item["id"] for item in series]
