"""`kill -9` at seeded moments of uploads, appends and runs. CRASH_TEST_KILLS sets how often."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2
import pytest
from sqlalchemy import text

from app.store.runs import find_run
from tests.fleets import assert_whole, every_item, finished_run, monthly_series, put_model
from tests.servers import Server

KILLS = int(os.environ.get("CRASH_TEST_KILLS", "2"))
FITTED, UPLOADED = monthly_series(120), monthly_series(300, seed=1)


def stored(client, dataset):
    series = every_item(client, f"/v1/datasets/{dataset}/series")
    return {item["id"]: item["values"] for item in series}


def test_kills_lose_no_acknowledged_write_and_leave_every_run_whole(tmp_path, database_settings):
    draw, tickets = random.Random(1), count()
    uploads, points, runs = [], [], [1]

    def upload(ticket):
        client.put(f"/v1/datasets/upload-{ticket}", json={"series": UPLOADED}).raise_for_status()
        uploads.append(f"upload-{ticket}")

    def append(ticket):
        series = [{"id": key, "values": [ticket], "offset": ticket + 1} for key in "ab"]
        client.post("/v1/datasets/log/observations", json={"series": series}).raise_for_status()
        points.append(ticket)

    def refresh(_ticket):
        reply = client.post("/v1/models/m/runs?wait=0.3", json={"mode": "reselect"})
        runs.append(reply.raise_for_status().json()["number"])

    def until_killed(write):
        with suppress(httpx2.TransportError):
            while True:
                write(next(tickets))

    with Server(tmp_path, worker_timeout_seconds=2, **database_settings) as server:
        client = server.client
        put_model(client, "m", FITTED, "auto_arima", wait=0)
        client.put(
            "/v1/datasets/log", json={"series": [{"id": key, "values": [0]} for key in "ab"]}
        )
        for _ in range(KILLS):
            with ThreadPoolExecutor(3) as callers:
                writers = [
                    callers.submit(until_killed, write) for write in (upload, append, refresh)
                ]
                time.sleep(draw.uniform(0.1, 1.2))
                server.kill()
            for writer in writers:
                writer.result()
            server.start()

        # A write that was not acknowledged may be there or not, but never in part.
        names = {item["name"] for item in every_item(client, "/v1/datasets")} - {"m", "log"}
        assert names >= set(uploads)
        for name in names:
            assert stored(client, name) == {item["id"]: item["values"] for item in UPLOADED}
        log = stored(client, "log")
        assert log["a"] == log["b"]
        assert [log["a"][ticket + 1] for ticket in points] == points
        numbers = [run["number"] for run in every_item(client, "/v1/models/m/runs")]
        assert set(numbers) >= set(runs)
        for number in reversed(numbers):
            assert_whole(client, "m", number, FITTED)
        print(f"{len(uploads)} uploads, {len(points)} appends and {len(runs)} runs acknowledged")


def test_a_run_survives_a_kill_in_each_stage_that_computes(tmp_path, database, database_settings):
    series = [item | {"attributes": {"pair": str(i // 2)}} for i, item in enumerate(FITTED)]
    request = {"horizon": 3, "groups": {"pair": ["pair"]}}

    def is_working_on(stage):
        jobs = "workflow_status" if database.is_sqlite else "dbos.workflow_status"
        taken = text(f"SELECT count(*) FROM {jobs} WHERE status = 'PENDING' AND name = :name")
        with database.read() as connection:
            run = find_run(connection, 1)
            count = connection.scalar(
                taken, {"name": "chunks" if stage == "forecast" else "stages"}
            )
        assert not run.has_ended, f"the run has ended without a {stage}"
        return count and (run.status, run.stage) == ("running", stage)

    with Server(tmp_path, threads=1, worker_timeout_seconds=1, **database_settings) as server:
        client = server.client
        client.put("/v1/datasets/m", json={"series": series}).raise_for_status()
        client.put("/v1/models/m?wait=0", json={"dataset": "m", **request}).raise_for_status()
        for stage in ("learn", "forecast", "reconcile"):
            while not is_working_on(stage):
                time.sleep(0.005)
            server.kill()
            server.start()
        assert finished_run(client, "m")["counts"]["ok"] == len(series)
        stored = client.get("/v1/models/m/forecast?limit=1000").json()["results"]
        called = client.post("/v1/forecast", json={"series": series, **request}).json()["results"]
    assert server.log.read_text().count("jobs_recovered") == 3
    for kept, expected in zip(stored, called, strict=True):
        assert kept["forecast"]["mean"] == pytest.approx(expected["forecast"]["mean"])
