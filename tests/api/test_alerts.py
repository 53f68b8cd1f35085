import json
import time

import pytest

from tests.api.stored import Stored, month, monthly, pages, wave
from tests.receivers import Receiver
from tests.servers import Server

SEASONAL = {"type": "sarimax", "order": [0, 0, 0], "seasonal_order": [0, 1, 0, 12]}


def put(stored, **rule):
    return stored.client.put(f"{stored.model}/alerts/watch", json=rule)


def read(stored):
    return stored.client.get(f"{stored.model}/alerts/watch").json()


def firing_after_run(stored):
    assert stored.run()["status"] == "succeeded"
    return {series["id"]: series["since_run"] for series in read(stored)["firing"]}


def test_an_alert_is_set_read_listed_and_deleted(each_client, name):
    stored = Stored(each_client, name, monthly([1, 2]))
    assert put(stored, anomaly=99).status_code == 404
    stored.define()
    assert [put(stored, above=5, within=2).status_code for _ in range(2)] == [201, 200]
    alert = read(stored)
    assert (alert["above"], alert["within"], alert["run"], alert["firing"]) == (5, 2, None, [])
    assert put(stored, **alert).json() == alert
    assert pages(each_client, f"{stored.model}/alerts") == [[alert]]
    assert [each_client.delete(f"{stored.model}/alerts/watch").status_code for _ in range(2)] == [
        204,
        404,
    ]


def test_rules_that_make_no_sense_are_refused(client, name):
    stored = Stored(client, name, monthly([1, 2]))
    stored.define()
    for rule, hint in [
        ({}, "exactly one"),
        ({"above": 1, "below": 0}, "exactly one"),
        ({"anomaly": 99, "within": 3}, "not anomaly"),
        ({"anomaly": 0.99}, "write 99"),
        ({"above": 1, "probability": 90}, "write 0.9"),
        ({"above": 1, "within": 10**6}, "MAX_HORIZON"),
        ({"above": 1, "group": "store"}, "store"),
    ]:
        reply = put(stored, **rule)
        assert (reply.status_code // 100, hint in reply.json()["detail"]) == (4, True), reply.text


def test_a_threshold_fires_by_the_crossing_probability_of_the_series_it_watches(each_client, name):
    walk = [90, 92, 91, 94, 93, 96, 98]
    stored = Stored(
        each_client,
        name,
        monthly(walk, "near", attributes={"kind": "disk"}),
        monthly([v - 50 for v in walk], "far", attributes={"kind": "disk"}),
        monthly([v + 50 for v in walk], "other"),
        monthly([None], "empty", attributes={"kind": "disk"}),
    )
    stored.define()
    crossing = stored.results(id="near", above=100, horizon=6)[0]["crossing"]
    chance = crossing["probability"][-1]
    put(stored, above=100, within=6, probability=chance + 0.01, where={"kind": "disk"})
    assert firing_after_run(stored) == {}
    put(stored, above=100, within=6, probability=0.05, where={"kind": "disk"})
    assert firing_after_run(stored) == firing_after_run(stored) == {"near": 3}
    alert = read(stored)
    assert (alert["run"], alert["skipped"], alert["firing_count"]) == (4, 1, 1)
    assert (alert["firing"][0]["probability"], alert["firing"][0]["timestamp"]) == (
        chance,
        crossing["earliest"],
    )
    put(stored, below=100, ids=["far", "other"])
    assert firing_after_run(stored) == {"far": 5}
    put(stored, below=60)
    each_client.patch(f"{stored.dataset}/series?id=far", json={"id": "renamed"})
    assert firing_after_run(stored) == {"renamed": 5}


def test_a_threshold_can_watch_groups(client, name):
    series = (monthly([9, 11, 10], s, attributes={"store": s[0]}) for s in ("a1", "a2", "b1"))
    stored = Stored(client, name, *series)
    stored.define(groups={"store": ["store"]})
    put(stored, above=15, within=1, group="store")
    assert firing_after_run(stored) == {"a": 2}


def test_a_surprise_fires_until_a_quiet_point_or_a_correction(client, name):
    values = wave(52)
    stored = Stored(client, name, *(monthly(values[:48], series_id) for series_id in "abc"))
    stored.define(SEASONAL)
    put(stored, anomaly=99.9)
    for series_id, factor in {"a": 3, "b": 3, "c": 1}.items():
        stored.write(48, [values[48], factor * values[49]], series_id)
    assert firing_after_run(stored) == firing_after_run(stored) == {"a": 2, "b": 2}
    first = read(stored)["firing"][0]
    assert (first["timestamp"], first["value"]) == (month(49), pytest.approx(3 * values[49]))
    assert first["lower"] < values[49] < first["upper"]
    stored.write(49, [values[49]])
    assert firing_after_run(stored) == {"b": 2}
    stored.write(50, [values[50]], "b")
    assert firing_after_run(stored) == {}


def test_a_webhook_hears_once_of_firing_and_once_of_resolving(tmp_path):
    with Receiver() as receiver, Server(tmp_path, webhook_allow="127.0.0.1") as server:
        stored = Stored(server.client, "m", *(monthly([9, 11, 10], s) for s in "abc"))
        stored.define()
        server.client.put(f"{stored.model}/webhook", json={"url": receiver.url})
        put(stored, above=5, within=1)
        stored.run()
        stored.run()
        stored.write(0, [0, 2, 1])
        server.client.delete(f"{stored.dataset}/series", params={"id": "b"})
        stored.run()
        deadline = time.monotonic() + 30
        while len(receiver.requests) < 5 and time.monotonic() < deadline:
            time.sleep(0.02)
        events = [json.loads(request.body) for request in receiver.requests]
    changes = [
        (e["type"], e["data"]["alert"], e["data"]["run"], [s["id"] for s in e["data"]["series"]])
        for e in events
        if e["type"] != "run.succeeded"
    ]
    assert sorted(changes) == [
        ("alert.fired", "watch", 2, ["a", "b", "c"]),
        ("alert.resolved", "watch", 4, ["a", "b"]),
    ]
