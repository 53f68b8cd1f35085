import json
import socket
import time
import weakref
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api.computing import _freeing_on_error
from app.errors import InvalidInput
from tests.servers import Server

QUICK = {"series": [{"values": [1, 2, 3]}], "horizon": 1, "model": {"type": "naive"}}
# Minutes of work, in a body small enough to be read without a turn on a thread.
SLOW = {
    "series": [{"values": np.random.default_rng(0).integers(9, size=400).tolist()}] * 30,
    "horizon": 1,
    "model": {"type": "sarimax", "order": [40, 0, 40], "seasonal_order": [2, 0, 2, 52]},
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("small"),
        threads=1,
        max_running_calls=1,
        max_waiting_calls=1,
        max_open_requests=4,
        max_open_body_bytes=100_000,
        max_series_seconds=3600,
        max_call_seconds=3600,
    ) as server:
        yield server


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def begin(server, body, missing=0):
    """An open connection that has sent a request, but for its last `missing` bytes."""
    content = json.dumps(body, separators=(",", ":")).encode()
    connection = socket.create_connection(("127.0.0.1", server.port))
    connection.sendall(
        b"POST /v1/forecast HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n%s" % (len(content) + missing, content)
    )
    return connection


def test_a_full_service_refuses_calls_still_answers_reads_and_recovers_when_callers_leave(small):
    with begin(small, SLOW), begin(small, SLOW):
        eventually(lambda: metric(small, "forecastd_calls", state="waiting") == 1)
        reply = small.client.post("/v1/forecast", json=QUICK)
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
        assert "FORECASTD_MAX_RUNNING_CALLS" in reply.json()["detail"]
        for path in ("/healthz", "/readyz", "/v1/models"):
            assert small.client.get(path).status_code == 200
    eventually(lambda: metric(small, "forecastd_requests_total", status="499") == 2)
    # There is one thread, so this is answered only if the abandoned fit has really stopped.
    assert small.client.post("/v1/forecast", json=QUICK, timeout=25).status_code == 200


@contextmanager
def filled(server, body):
    """Holds unfinished requests open until one more with the same body is refused."""
    with ExitStack() as connections:

        def is_full():
            connections.enter_context(begin(server, body, missing=1))
            return server.client.post("/v1/forecast", json=body).status_code == 503

        eventually(is_full)
        yield
    eventually(lambda: server.client.post("/v1/forecast", json=body).status_code == 200)


def test_open_bodies_are_bounded_together(small):
    large = QUICK | {"series": [{"values": [1] * 30_000}]}
    with filled(small, large):
        refused = small.client.post("/v1/forecast", json=large)
        assert "FORECASTD_MAX_OPEN_BODY_BYTES" in refused.json()["detail"]
        assert small.client.post("/v1/forecast", json=QUICK).status_code == 200


def test_open_requests_are_bounded_but_health_checks_pass(small):
    with filled(small, QUICK):
        assert "FORECASTD_MAX_OPEN_REQUESTS" in small.client.get("/v1/models").json()["detail"]
        assert small.client.get("/healthz").status_code == 200


def test_metrics_count_requests_by_template_and_fits_by_outcome(small, name):
    def counts():
        return np.array(
            [
                metric(small, "forecastd_requests_total", route="/v1/models/{name}", status="404"),
                metric(small, "forecastd_fits_total", source="call", outcome="ok"),
                metric(small, "forecastd_fits_total", source="call", outcome="failed"),
            ]
        )

    before = counts()
    small.client.get(f"/v1/models/{name}")
    small.client.post(
        "/v1/forecast", json=QUICK | {"series": [*QUICK["series"] * 2, {"values": []}]}
    )
    assert (counts() - before).tolist() == [1, 2, 1]
    assert name not in small.client.get("/metrics").text


def test_metrics_show_the_depth_of_the_queue(small):
    small.client.put("/v1/datasets/slow", json={"series": SLOW["series"]})
    model = {"dataset": "slow", "model": SLOW["model"], "horizon": 1}
    assert small.client.put("/v1/models/slow?wait=0", json=model).status_code == 202
    assert metric(small, "forecastd_queue_runs") == 1
    assert 0 < metric(small, "forecastd_queue_series") <= 30
    small.client.delete("/v1/models/slow")
    assert metric(small, "forecastd_queue_series") == 0


def test_large_replies_are_compressed_on_request(client):
    body = QUICK | {"horizon": 500}
    packed = client.post("/v1/forecast", json=body, headers={"Accept-Encoding": "gzip"})
    plain = client.post("/v1/forecast", json=body, headers={"Accept-Encoding": "identity"})
    assert (packed.headers["content-encoding"], packed.content) == ("gzip", plain.content)
    assert "content-encoding" not in plain.headers


def test_a_refused_call_frees_its_data_without_a_garbage_collection():
    held = []

    def work(budget):
        data = np.zeros(10)
        held.append(weakref.ref(data))
        raise InvalidInput("Refused.")

    with pytest.raises(InvalidInput) as caught:
        _freeing_on_error(work, None)
    assert caught.value.__traceback__ is not None
    assert held[0]() is None
