"""`kill -9` while a run's alerts are being judged."""

import json
import time
from datetime import UTC, datetime

from tests.fleets import eventually, finished_run, monthly_series, run_of
from tests.receivers import Receiver
from tests.servers import Server

SERIES, ALERTS = 40, ("first", "second")
# Paths over so many steps take long enough to be interrupted.
RULE = {"above": 50, "within": 1_000}


def test_after_a_kill_each_alert_fires_once_and_for_all_of_its_series(tmp_path, database_settings):
    settings = {"worker_timeout_seconds": 2, "webhook_allow": "127.0.0.1", **database_settings}
    with Receiver() as receiver, Server(tmp_path, **settings) as server:
        client = server.client
        for path, body in {
            "datasets/d": {"series": monthly_series(SERIES)},
            "models/m": {"dataset": "d", "model": {"type": "naive"}, "horizon": 3},
            "models/m/webhook": {"url": receiver.url},
            **{f"models/m/alerts/{name}": RULE for name in ALERTS},
        }.items():
            client.put(f"/v1/{path}", json=body).raise_for_status()
        number = client.post("/v1/models/m/runs?wait=0").json()["number"]
        eventually(
            lambda: (run := run_of(client, "m", number))["stage"] == "alert" or run["finished_at"]
        )
        time.sleep(0.1)  # For the job to be taken.
        server.kill()
        killed_at = datetime.now(UTC)
        assert not receiver.requests

        server.start()
        run = finished_run(client, "m", number)
        assert run["status"] == "succeeded"
        assert datetime.fromisoformat(run["finished_at"]) > killed_at
        for name in ALERTS:
            alert = client.get(f"/v1/models/m/alerts/{name}").json()
            assert (alert["run"], alert["firing_count"], alert["error"]) == (number, SERIES, None)
        eventually(lambda: len(receiver.requests) >= len(ALERTS) + 1)
        events = [json.loads(request.body) for request in receiver.requests]
        told = [(e["type"], e["data"].get("alert"), e["data"].get("count")) for e in events]
        fired = [("alert.fired", name, SERIES) for name in ALERTS]
        assert sorted(told) == [*fired, ("run.succeeded", None, None)]
