import pytest
from standardwebhooks import Webhook

from tests.fleets import eventually, every_item, monthly_series, put_model
from tests.receivers import Receiver
from tests.servers import Server


@pytest.mark.parametrize("host", ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_loopback_receiver_is_refused_by_default(client, name, host):
    put_model(client, name, monthly_series(1))
    with Receiver() as receiver:
        url = f"http://{host}:{receiver.port}/"
        reply = client.put(f"/v1/models/{name}/webhook", json={"url": url})
    assert (reply.status_code, reply.json()["code"]) == (422, "webhook_target_refused")


@pytest.mark.parametrize("url", ["ftp://app.invalid/", "app.invalid", "https://a:b@app.invalid/"])
def test_only_a_plain_http_url_is_taken(client, name, url):
    reply = client.put(f"/v1/models/{name}/webhook", json={"url": url})
    assert (reply.status_code, reply.json()["errors"][0]["location"]) == (422, "url")


def test_a_secret_is_shown_only_when_it_is_made(each_client, name):
    client, path, url = each_client, f"/v1/models/{name}/webhook", "https://app.invalid/a"
    put_model(client, name, monthly_series(1))
    bodies = [{"url": url}, {"url": url}, {"url": url, "rotate_secret": True}, {"url": url + "b"}]
    replies = [client.put(path, json=body) for body in bodies]
    assert [reply.status_code for reply in replies] == [201, 200, 200, 200]
    first, repeated, rotated, moved = (reply.json()["secret"] for reply in replies)
    assert repeated is None
    assert len({first, rotated, moved} - {None}) == 3
    described = {"model": name, "url": url + "b", "disabled": False}
    assert client.get(path).json() == described
    assert described in every_item(client, "/v1/webhooks")
    assert [client.delete(path).status_code for _ in range(2)] == [204, 404]


def test_a_message_is_retried_across_a_kill_and_stays_out_of_the_log(tmp_path, database_settings):
    settings = {"webhook_allow": "127.0.0.1", "log_level": "debug", "worker_timeout_seconds": 2}
    with Receiver() as receiver, Server(tmp_path, **settings, **database_settings) as server:
        client, path = server.client, "/v1/models/m/webhook"
        put_model(client, "m", monthly_series(2))
        hook = {"url": f"{receiver.url}?token=hush", "rotate_secret": True}
        old_secret, secret = (client.put(path, json=hook).json()["secret"] for _ in range(2))

        def log():
            return list(every_item(client, f"{path}/deliveries", limit=1))

        receiver.status = 503
        run = client.post("/v1/models/m/runs").json()
        eventually(log)
        server.kill()
        receiver.status = 200
        server.start()
        eventually(lambda: log()[0]["succeeded"])

        last, *earlier = log()
        assert {(row["status_code"], row["succeeded"]) for row in earlier} == {(503, False)}
        assert (last["run"], last["attempt"], last["next_attempt_at"]) == (
            2,
            len(earlier) + 1,
            None,
        )
        for request in receiver.requests:
            event = Webhook(secret).verify(request.body, request.headers)
            assert Webhook(old_secret).verify(request.body, request.headers) == event
            assert event == {"type": "run.succeeded", "timestamp": run["finished_at"], "data": run}
            assert request.headers["webhook-id"] == last["message_id"]
        assert client.delete("/v1/models/m").status_code == 204
    logged = server.log.read_text()
    assert "webhook_attempted" in logged
    assert not any(text in logged for text in (secret[6:], "hush", f":{receiver.port}/"))
