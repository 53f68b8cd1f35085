"""What a refresh costs: an advance of each type of model, and a night with the default one."""

import time

from app.forecasting.models import FAMILIES
from benchmarks.harness import print_table, serving, stopwatch
from benchmarks.storage import LENGTH, call, monthly_values, series_from

NIGHTLY_SERIES, FAMILY_SERIES, REPEATS = 10_000, 250, 3


def finish(server, method, path, body):
    """Start a run, wait for its end, and return it."""
    reply = call(server, method, f"{path}?wait=120", body)
    run = reply.json().get("latest_run") or reply.json()
    while run["status"] in ("queued", "running"):
        time.sleep(0.2)
        run = call(server, "GET", reply.headers["location"]).json()
    assert run["status"] == "succeeded", run
    return run


def night(server):
    values, model = monthly_values(NIGHTLY_SERIES), "/v1/models/night"
    call(server, "PUT", "/v1/datasets/night", series_from(values, 0, LENGTH))
    with stopwatch(server) as spent:
        run = finish(server, "PUT", model, {"dataset": "night", "horizon": 12})
    yield "first fit", spent.wall, 1e3 * spent.cpu / NIGHTLY_SERIES, run["actions"]
    for first, mode in enumerate(("auto", "advance"), LENGTH):
        points = series_from(values, first, first + 1)
        with stopwatch(server) as spent:
            call(server, "POST", "/v1/datasets/night/observations", points)
            run = finish(server, "POST", f"{model}/runs", {"mode": mode})
        yield f"append and {mode}", spent.wall, 1e3 * spent.cpu / NIGHTLY_SERIES, run["actions"]


def families(server):
    values = monthly_values(FAMILY_SERIES)
    for name in (name for name in FAMILIES if name != "pretrained"):  # `panels` times that.
        dataset, model = f"/v1/datasets/type-{name}", f"/v1/models/type-{name}"
        call(server, "PUT", dataset, series_from(values, 0, LENGTH))
        definition = {"dataset": f"type-{name}", "model": {"type": name}, "horizon": 12}
        finish(server, "PUT", model, definition)
        call(server, "POST", f"{dataset}/observations", series_from(values, LENGTH, LENGTH + 1))
        with stopwatch(server) as spent:
            for _ in range(REPEATS):
                finish(server, "POST", f"{model}/runs", {"mode": "advance"})
        yield name, 1e3 * spent.cpu / FAMILY_SERIES / REPEATS


def main():
    with serving() as server:
        print_table(["Advancing, with storage", "CPU ms a series"], families(server))
        header = [f"{NIGHTLY_SERIES:,} monthly series", "wall s", "CPU ms a series", "actions"]
        print_table(header, night(server))
