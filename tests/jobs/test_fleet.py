"""Several processes on one PostgreSQL."""

import signal
from datetime import timedelta

import psycopg
import pytest

from app.store.tables import now
from tests.databases import Postgres
from tests.fleets import (
    ENDLESS_MODEL,
    Worker,
    assert_whole,
    eventually,
    every_item,
    long_series,
    monthly_series,
    put_model,
    run_of,
)
from tests.servers import Server


@pytest.fixture(scope="module")
def fleet(postgres, tmp_path_factory):
    """An API that does no runs, and a worker, on a PostgreSQL that may be restarted."""
    folder = tmp_path_factory.mktemp("fleet")
    with Postgres(fsync="off") as own:
        settings = {
            "database_url": own.url(),
            "worker_timeout_seconds": 3,
            "max_series_seconds": 86_400,
        }
        with Server(folder, threads=0, **settings) as api, Worker(folder, threads=2, **settings):
            api.postgres, api.settings = own, settings
            yield api


def sql(fleet, statement, *parameters):
    with psycopg.connect(fleet.postgres.url()) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def test_two_replicas_fire_each_tick_once(fleet):
    names = [f"tick-{i}" for i in range(8)]
    for name in names:
        put_model(fleet.client, name, monthly_series(1), wait=0)
        fleet.client.put(f"/v1/models/{name}/schedule", json={"cron": "0 0 29 2 *"})
    for number in (2, 3):
        sql(
            fleet,
            "UPDATE schedules SET next_run_at = %s",
            now().replace(tzinfo=None) - timedelta(9),
        )
        eventually(
            lambda: not sql(fleet, "SELECT 1 FROM schedules WHERE next_run_at < current_date")
        )
        for name in names:
            assert_whole(fleet.client, name, number, monthly_series(1))
    for name in names:
        triggers = [run["trigger"] for run in every_item(fleet.client, f"/v1/models/{name}/runs")]
        assert triggers == ["schedule", "schedule", "request"]


def test_a_run_outlives_a_restart_of_postgresql_and_callers_get_503_meanwhile(fleet, name):
    client, series = fleet.client, monthly_series(800)
    put_model(client, name, series, "auto_arima", wait=0)
    eventually(lambda: run_of(client, name)["started_at"])
    fleet.postgres.stop()
    try:
        for reply in (
            client.get("/v1/models"),
            client.delete("/v1/models/a"),
            client.get("/readyz"),
        ):
            assert (reply.status_code, reply.json()["code"]) == (503, "database_unavailable")
            assert "Retry-After" in reply.headers
        assert client.get("/healthz").status_code == 200
    finally:
        fleet.postgres.start()
    assert_whole(client, name, 1, series)


def test_the_work_of_a_frozen_worker_is_taken_over_and_its_return_does_no_harm(fleet, tmp_path):
    def owners():
        query = "SELECT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'"
        return {owner for (owner,) in sql(fleet, query)}

    client, series = fleet.client, monthly_series(3)
    with Worker(tmp_path, threads=1, **fleet.settings) as small:
        ((small_id,),) = sql(fleet, "SELECT id FROM executors WHERE threads = 1")
        for i in range(3):  # More than the other worker can hold.
            put_model(client, f"endless-{i}", long_series(), ENDLESS_MODEL, wait=0)
        eventually(lambda: small_id in owners())
        small.process.send_signal(signal.SIGSTOP)
        eventually(lambda: small_id not in owners())
        small.process.send_signal(signal.SIGCONT)
        for i in range(3):
            client.post(f"/v1/models/endless-{i}/runs/1/cancel").raise_for_status()
        put_model(client, "afterwards", series)
        assert_whole(client, "afterwards", 1, series)
        small.process.terminate()
        assert small.process.wait(120) == 0
    assert not sql(fleet, "SELECT 1 FROM executors WHERE threads = 1")
