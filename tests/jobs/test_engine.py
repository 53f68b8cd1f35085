"""One process, and what can happen to it."""

import resource
import subprocess
import sys

import psutil
import pytest
from sqlalchemy import func, select, text, update

from app.settings import Settings
from app.store.database import Database
from app.store.tables import runs
from tests.fleets import (
    ENDLESS_MODEL,
    assert_whole,
    eventually,
    finished_run,
    long_series,
    monthly_series,
    put_model,
    run_of,
)
from tests.servers import ROOT, Server


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """With one thread and no time limit to speak of, an endless series blocks every run."""
    folder = tmp_path_factory.mktemp("lone")
    with Server(folder, threads=1, max_series_seconds=86_400, worker_timeout_seconds=1) as server:
        server.database = Database(Settings(data_dir=folder / "data"))
        yield server
        server.database.close()


def start_endless_run(client, name):
    put_model(client, name, long_series(), ENDLESS_MODEL, wait=0)
    eventually(lambda: run_of(client, name)["status"] == "running")


def job_counts(server, where):
    with server.database.read() as connection:
        return connection.scalar(text(f"SELECT count(*) FROM workflow_status WHERE {where}"))


def test_cancelling_or_deleting_stops_the_series_under_way(lone, name):
    client, path = lone.client, f"/v1/models/{name}"
    start_endless_run(client, name)
    assert client.post(f"{path}/runs?wait=0").json()["status"] == "queued"
    for _ in range(2):
        assert client.post(f"{path}/runs/1/cancel").json()["status"] == "cancelled"
    eventually(lambda: run_of(client, name, 2)["status"] == "running")
    assert run_of(client, name)["progress"]["done"] == 0
    assert client.delete(path).status_code == 204
    assert put_model(client, f"{name}-next", monthly_series(1))["status"] == "succeeded"


def test_a_fault_of_ours_fails_the_run_and_leaves_the_last_forecast_in_service(lone, name):
    client, path = lone.client, f"/v1/models/{name}"
    put_model(client, name, monthly_series(2))
    before = client.get(f"{path}/forecast").json()
    start_endless_run(client, f"{name}-block")
    client.post(f"{path}/runs?wait=0")
    with lone.database.write() as connection:
        newest = select(func.max(runs.c.id)).scalar_subquery()
        connection.execute(update(runs).where(runs.c.id == newest).values(definition={}))
    client.delete(f"/v1/models/{name}-block")

    run = finished_run(client, name, 2)
    assert (run["status"], run["error"]["code"]) == ("failed", "internal_error")
    assert client.get(f"{path}/forecast").json() == before


def test_a_series_that_outlasts_five_processes_fails_and_history_is_pruned(lone, name):
    start_endless_run(lone.client, name)
    attempts = [f"status = 'PENDING' AND recovery_attempts = {attempt}" for attempt in (1, 2, 3)]
    retries = [f"(SELECT count FROM isolated_retries) = {retry}" for retry in (1, 2)]
    for claimed in attempts + retries:
        eventually(lambda claimed=claimed: job_counts(lone, claimed))
        lone.kill()
        lone.start()
    run = finished_run(lone.client, name)
    assert (run["status"], run["error"]["code"]) == ("failed", "crashed")
    eventually(lambda: job_counts(lone, "true") == 0)


def test_sigterm_hands_the_work_back_and_does_not_count_as_a_crash(lone, name):
    start_endless_run(lone.client, name)
    lone.process.terminate()
    assert lone.process.wait() == 0
    assert job_counts(lone, "status = 'PENDING'") == 0
    assert job_counts(lone, "status = 'ENQUEUED' AND recovery_attempts = 0") == 1
    lone.start()
    assert run_of(lone.client, name)["progress"]["done"] == 0
    assert lone.client.post(f"/v1/models/{name}/runs/1/cancel").status_code == 200


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's prlimit")
def test_a_full_disk_is_reported_damages_nothing_and_is_sat_out(lone, name):
    client, series = lone.client, monthly_series(600)
    put_model(client, f"{name}-old", monthly_series(1))
    put_model(client, name, series, "auto_arima", wait=0)
    process, unlimited = psutil.Process(lone.process.pid), psutil.RLIM_INFINITY
    process.rlimit(psutil.RLIMIT_FSIZE, (100_000, unlimited))  # Less than the database's log.
    try:
        reply = client.put(f"/v1/datasets/{name}-new", json={"series": series})
        assert (reply.status_code, reply.json()["code"]) == (503, "disk_full")
        assert client.get(f"/v1/models/{name}-old/forecast").status_code == 200
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    assert_whole(client, name, 1, series)
    assert client.get(f"/v1/datasets/{name}-new").status_code == 404
    with lone.database.read() as connection:
        assert connection.scalar(text("PRAGMA integrity_check")) == "ok"


def test_a_start_on_a_full_disk_says_so(lone, tmp_path):
    start = subprocess.run(
        [sys.executable, "-B", "-m", "app", "migrate"],
        cwd=ROOT,
        env=lone.environment | {"FORECASTD_DATA_DIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert start.returncode == 1
    assert start.stderr.splitlines()[-1].startswith("forecastd: The database's disk is full.")


def test_a_second_process_on_one_sqlite_file_is_refused(lone):
    command = [sys.executable, "-m", "app", "worker"]
    second = subprocess.run(
        command, cwd=ROOT, env=lone.environment, capture_output=True, text=True, timeout=120
    )
    assert second.returncode == 1
    assert second.stderr.startswith("forecastd: Another forecastd is using")
