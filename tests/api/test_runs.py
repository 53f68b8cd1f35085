from concurrent.futures import ThreadPoolExecutor

from tests.api.stored import Stored, monthly
from tests.fleets import assert_whole, every_item, monthly_series, put_model


def test_concurrent_requests_with_one_key_start_one_run(each_client, name):
    client, path, series = each_client, f"/v1/models/{name}/runs", monthly_series(3)
    put_model(client, name, series)
    with ThreadPoolExecutor(6) as callers:
        replies = callers.map(
            lambda key: client.post(path, headers={"Idempotency-Key": key}), "aaabbb"
        )
        numbers = [reply.json()["number"] for reply in replies]
    assert numbers in ([2, 2, 2, 3, 3, 3], [3, 3, 3, 2, 2, 2])
    assert_whole(client, name, 3, series)
    third, second, _ = every_item(client, path, limit=2)
    assert second["finished_at"] <= third["started_at"]


def test_a_finished_run_cannot_be_cancelled(client, name):
    put_model(client, name, monthly_series(1))
    reply = client.post(f"/v1/models/{name}/runs/1/cancel")
    assert (reply.status_code, reply.json()["code"]) == (409, "run_finished")
    assert client.post(f"/v1/models/{name}/runs/2/cancel").status_code == 404


def test_an_empty_key_is_no_key(client, name):
    put_model(client, name, monthly_series(1))
    path, empty = f"/v1/models/{name}/runs", {"Idempotency-Key": ""}
    assert [client.post(path, headers=empty).json()["number"] for _ in range(2)] == [2, 3]


def test_the_mode_may_come_in_the_query_and_the_body_overrides_it(client, name):
    put_model(client, name, monthly_series(1))
    path = f"/v1/models/{name}/runs?mode=reselect"
    modes = [client.post(path, json=body).json()["mode"] for body in (None, {}, {"mode": "auto"})]
    assert modes == ["reselect", "reselect", "auto"]


def test_a_deleted_run_is_gone_for_good_but_the_one_in_service_stays(each_client, name):
    stored = Stored(each_client, name, monthly([1, 2, 3]))
    stored.define()
    stored.write(0, [7])
    stored.run()
    runs, second = f"{stored.model}/runs", stored.results(horizon=5)
    refusal = each_client.delete(f"{runs}/2")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "run_in_service")
    assert [each_client.delete(f"{runs}/1").status_code for _ in range(2)] == [204, 404]
    assert each_client.get(f"{stored.model}/forecast?run=1").status_code == 404
    assert stored.results(horizon=5) == second

    stored.replace(monthly([None]))
    assert stored.run()["status"] == "failed"
    assert each_client.delete(f"{runs}/3").status_code == 204
    assert stored.run()["number"] == 4
    assert stored.run_numbers() == [4, 2]
