import json
import re

import pytest

from tests.servers import Server

KEY, READ_KEY = "write-0123456789abcdef", "read-0123456789abcdef"
WRITER, READER = ({"Authorization": f"Bearer {key}"} for key in (KEY, READ_KEY))
ORIGIN = "https://planning.example.com"
PUBLIC = {"/healthz", "/readyz"}
STORING_NOTHING = {
    "/v1/forecast",
    "/v1/forecast/file",
    "/v1/read",
    "/v1/preview",
    "/v1/backtest",
    "/v1/diagnose",
    "/v1/models/{name}/forecast",
}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("keyed"),
        api_keys=f"other-0123456789abcdef, {KEY}",
        read_keys=READ_KEY,
        cors_origins=ORIGIN,
        path_prefix="/planning/",
    ) as server:
        series = [{"id": "private-id", "values": [731.25, 2, 3, 4]}]
        model = {"dataset": "demo", "model": {"type": "naive"}, "horizon": 2}
        server.client.put("/v1/datasets/demo", json={"series": series}, headers=WRITER)
        server.client.put("/v1/models/demo", json=model, headers=WRITER).raise_for_status()
        yield server


@pytest.fixture(scope="module")
def routes(keyed):
    paths = keyed.client.get("/openapi.json").json()["paths"]
    values = {"name": "demo", "number": "1"}
    return [
        (method.upper(), path, re.sub(r"{(\w+)}", lambda m: values.get(m[1], "x"), path))
        for path, operations in paths.items()
        for method in operations
    ]


@pytest.mark.parametrize(
    "authorization", [None, "Bearer ", f"Bearer {KEY[:-1]}", f"Bearer {KEY}x", f"Basic {KEY}"]
)
def test_every_route_but_the_health_checks_needs_a_key(keyed, routes, authorization):
    headers = {"Authorization": authorization.strip()} if authorization else {}
    for method, template, path in routes:
        for prefix in ("", "/planning"):
            reply = keyed.client.request(method, prefix + path, headers=headers)
            assert reply.status_code == (200 if template in PUBLIC else 401), (method, path)
            assert template in PUBLIC or reply.headers["www-authenticate"] == "Bearer"


def test_a_read_key_may_use_only_what_stores_nothing(keyed, routes):
    def stored():
        readable = (path for method, _, path in routes if method == "GET" and "/v1/" in path)
        return {path: keyed.client.get(path, headers=READER).content for path in readable}

    before = stored()
    for method, template, path in routes:
        status = keyed.client.request(method, path, headers=READER, json={}).status_code
        if method == "GET" or (
            method == "POST" and template.removesuffix("/table") in STORING_NOTHING
        ):
            assert status not in (401, 403), (method, path)
        else:
            assert status == 403, (method, path)
    body = {"series": [{"values": [1, 2, 3]}], "horizon": 1}
    assert keyed.client.post("/v1/forecast", json=body, headers=READER).status_code == 200
    what_if = keyed.client.post("/v1/models/demo/forecast", json={"horizon": 5}, headers=READER)
    assert what_if.status_code == 200
    assert stored() == before


def test_with_a_key_any_peer_and_host_is_served(keyed):
    headers = WRITER | {"Host": "forecast.example.com", "X-Forwarded-For": "192.0.2.7"}
    assert keyed.client.get("/v1/models", headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "example.com"}, "foreign_host"),
        ({"Host": "localhost.example.com:8000"}, "foreign_host"),
        ({"Host": "127.0.0.1.example.com"}, "foreign_host"),
        ({"Origin": "https://example.com"}, "foreign_origin"),
        ({"Origin": "http://localhost:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"X-Forwarded-For": "192.0.2.7"}, "foreign_peer"),
    ],
)
def test_without_keys_strangers_are_refused(client, headers, code):
    reply = client.get("/v1/models", headers=headers)
    assert (reply.status_code, reply.json()["code"]) == (403, code)


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1", "[::1]:9000"])
def test_without_keys_the_own_machine_is_served(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.get("/v1/models", headers=headers).status_code == 200


def test_a_named_origin_may_use_every_method_of_the_api(keyed, routes):
    for method in {method for method, *_ in routes}:
        asking = {"Access-Control-Request-Method": method, "Origin": ORIGIN}
        assert keyed.client.options("/v1/models/a", headers=asking).is_success, method


def test_only_a_named_origin_may_read_replies_and_errors(keyed):
    asking = {
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization, content-type",
    }
    assert keyed.client.options("/v1/models/a", headers=asking | {"Origin": ORIGIN}).is_success
    refused = keyed.client.get("/v1/models", headers={"Origin": ORIGIN})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, ORIGIN)
    foreign = keyed.client.get("/v1/models", headers=WRITER | {"Origin": "https://example.org"})
    assert "access-control-allow-origin" not in foreign.headers


@pytest.mark.parametrize("prefix", ["/planning", ""], ids=["passed on", "taken off"])
def test_a_proxy_may_pass_the_prefix_on_or_take_it_off(keyed, prefix):
    for page in ("/", "/docs", "/static/docs.js", "/static/swagger/swagger-ui.css"):
        assert keyed.client.get(prefix + page).status_code == 200
    assert keyed.client.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/planning"}]
    run = keyed.client.post(f"{prefix}/v1/models/demo/runs", headers=WRITER)
    assert run.headers["location"] == f"/planning/v1/models/demo/runs/{run.json()['number']}"


def test_logs_are_json_lines_with_ids_and_without_keys_or_data(keyed):
    awkward = 'private-id"<b>/\nforged line'
    headers = READER | {"X-Request-ID": "trace-7"}
    reply = keyed.client.get("/v1/models/demo/forecast", params={"id": awkward}, headers=headers)
    assert reply.headers["x-request-id"] == "trace-7"
    keyed.client.get("/v1/models/private-id%0Aforged", headers=READER)
    keyed.client.get("/healthz")  # A request's line is written just after its reply.
    text = keyed.log.read_text()
    (line,) = (e for e in map(json.loads, text.splitlines()) if e.get("request_id") == "trace-7")
    assert (line["route"], line["status"]) == ("/v1/models/{name}/forecast", 404)
    assert not re.search(r"0123456789abcdef|private-id|forged|731\.25", text)
