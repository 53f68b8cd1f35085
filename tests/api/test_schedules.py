from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.fleets import every_item, monthly_series, put_model


def test_a_schedule_is_set_paused_listed_and_deleted(each_client, name):
    client, path = each_client, f"/v1/models/{name}/schedule"
    put_model(client, name, monthly_series(1))
    assert client.get(path).status_code == 404
    body = {"cron": "30 2 29 2 *", "timezone": "Asia/Kolkata", "mode": "refit"}

    reply = client.put(path, json=body)
    due = datetime.fromisoformat(reply.json()["next_run_at"])
    assert (reply.status_code, reply.json()["paused"]) == (201, False)
    assert f"{due.astimezone(ZoneInfo('Asia/Kolkata')):%m-%d %H:%M}" == "02-29 02:30"
    assert timedelta() < due - datetime.now(UTC) < timedelta(days=1462)
    assert client.get(path).json() == reply.json()
    assert reply.json() in every_item(client, "/v1/schedules", limit=1)

    paused = client.put(path, json=body | {"paused": True})
    assert (paused.status_code, paused.json()["next_run_at"]) == (200, None)
    assert client.put(path, json=body).json() == reply.json()
    assert [client.delete(path).status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize(
    "fault",
    [{"cron": "* * *"}, {"cron": "0 0 * * \0"}, {"timezone": "Berlin"}, {"timezone": "../UTC"}],
)
def test_a_bad_schedule_is_refused_and_its_field_is_named(client, name, fault):
    put_model(client, name, monthly_series(1))
    reply = client.put(f"/v1/models/{name}/schedule", json={"cron": "0 0 * * *"} | fault)
    assert (reply.status_code, [reply.json()["errors"][0]["location"]]) == (422, list(fault))
