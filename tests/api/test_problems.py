import errno
import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from app.api.problems import problem_of

SERIES = [{"values": [1, 2, 3, 4, 5, 6]}]
JSON = {"Content-Type": "application/json"}


def refusal(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert reply.json()["status"] == status
    return reply.json()


@pytest.mark.parametrize(
    ("change", "location", "words"),
    [
        ({"horizon": 0}, "horizon", "Expected greater than or equal to 1, got 0."),
        ({"horizon": "soon"}, "horizon", 'Expected a valid integer, got "soon".'),
        ({"horizn": 3}, "horizn", "not known"),
        ({"levels": [0.95]}, "levels.0", "write 95 for 0.95"),
        ({"series": [{}]}, "series.0.values", "required"),
        ({"series": [{"values": [1, "n/a"]}]}, "series.0.values.1", 'got "n/a"'),
        ({"series": [[1, 2]]}, "series.0", "Expected a JSON object, got a list."),
        ({"model": "ets"}, "model", 'Expected a JSON object, got "ets".'),
        ({"model": {"type": "prophet"}}, "model.type", "'sarimax'"),
        ({"model": {"type": "sarimax", "order": [1, -1, 1]}}, "model.order.1", "got -1"),
        ({"model": {"type": "naive", "order": [1, 1, 1]}}, "model.order", "not known"),
        ({"model": {"season_length": 0}}, "model.season_length", "got 0"),
        ({"model": {"season_length": [7, 0]}}, "model.season_length.1", "got 0"),
        ({"model": {"season_length": "x"}}, "model.season_length", "or a valid list"),
        ({"model": {"floor": 2, "ceiling": 1}}, "model", "ceiling"),
    ],
)
def test_bad_input_is_located_in_the_callers_own_terms(client, change, location, words):
    reply = client.post("/v1/forecast", json={"series": SERIES, "horizon": 1} | change)
    (cause,) = refusal(reply, 422)["errors"]
    assert cause["location"] == location
    assert words in cause["message"]


@pytest.mark.parametrize("padding", [0, 100_000], ids=["small", "large"])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"horizon": 1,\n "series": [}', "line 2, column 13"),
        (b'{"horizon": "\xe9"}', "byte 13 is not UTF-8"),
        (b'{"horizon": ' + b"9" * 5000 + b"}", "too many digits"),
    ],
    ids=["syntax", "encoding", "digits"],
)
def test_broken_json_is_explained(client, body, words, padding):
    problem = refusal(client.post("/v1/forecast", content=body + b" " * padding, headers=JSON), 422)
    assert problem["code"] == "invalid_json"
    assert words in problem["detail"]


@pytest.mark.parametrize(
    "body",
    [
        {"series": SERIES, "horizon": 1, "\ud800": 1},
        {"series": [{"values": [1], "timestamps": ["\ud800"]}], "horizon": 1},
        {"series": [{"values": [1], "id": "\ud800"}], "horizon": 1},
        {"series": SERIES, "horizon": "\ud800"},
        {"series": SERIES, "horizon": 1, "model": {"type": "\ud800"}},
        {"series": [{"values": [10**400]}], "horizon": 1},
        None,
        [],
    ],
)
def test_odd_json_is_the_callers_fault(client, body):
    refusal(client.post("/v1/forecast", content=json.dumps(body), headers=JSON), 422)


def test_json_sent_as_a_form_gets_a_hint(client):
    reply = client.post("/v1/forecast", data={'{"horizon": 1}': ""})
    assert "--json" in refusal(reply, 415)["detail"]


def test_a_large_body_gives_the_same_result_as_a_small_one(client):
    body = json.dumps({"series": SERIES, "horizon": 2, "model": {"type": "drift"}})
    small, large = (
        client.post("/v1/forecast", content=body + padding, headers=JSON).json()
        for padding in ("", " " * 100_000)
    )
    assert small == large
    assert large["results"][0]["forecast"]["point"] == pytest.approx([7, 8])


def test_unknown_paths_and_methods_and_bad_queries_are_problems_too(client):
    assert refusal(client.get("/v1/nothing"), 404)["code"] == "not_found"
    assert refusal(reply := client.get("/v1/forecast"), 405)["code"] == "method_not_allowed"
    assert reply.headers["allow"] == "POST"
    assert refusal(client.get("/v1/models?limit=1001"), 422)["errors"][0]["location"] == "limit"


def test_a_url_too_long_to_parse_is_a_problem_too(server):
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/v1/models/demo/forecast?id=" + "x" * 66_000)
        reply = connection.getresponse()
        assert (reply.status, reply.getheader("content-type")) == (400, "application/problem+json")
        assert "65,535" in json.load(reply)["detail"]


def test_a_full_disk_is_named_and_worth_a_retry():
    reply = problem_of(OSError(errno.ENOSPC, "No space left on device"))
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert json.loads(reply.body)["code"] == "disk_full"


def test_running_out_of_memory_is_named_and_worth_a_retry():
    reply = problem_of(MemoryError())
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert "FORECASTD_MAX_UNPACKED_BYTES" in json.loads(reply.body)["detail"]


def test_a_crash_tells_the_caller_nothing_of_its_cause():
    reply = problem_of(KeyError("another caller's id"))
    assert (reply.status_code, json.loads(reply.body)["code"]) == (500, "internal_error")
    assert b"another" not in reply.body
