import json
import time

import pytest

from app.connectors.prometheus import query_range
from app.errors import ConnectionFailed, LimitExceeded
from app.outbound.deadline import Deadline
from app.settings import Limits
from tests.sources import FileServer, Prometheus

START = int(time.time()) // 60 * 60 - 86_400
MINUTES = range(START, START + 300, 60)


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    samples = {'load{host="a"}': zip(MINUTES, [1, "NaN", 3.5, "+Inf", 5], strict=True)}
    with Prometheus(tmp_path_factory.mktemp("prometheus"), samples) as running:
        yield running


def ask(server, query, times=MINUTES, **limits):
    return query_range(server.url, query, times, Limits(**limits), Deadline(60))


def series_of(matrix):
    return json.loads(matrix.document)["data"]["result"]


def test_values_that_are_not_finite_are_left_out(prometheus):
    assert series_of(ask(prometheus, "load")) == [
        {
            "metric": {"__name__": "load", "host": "a"},
            "values": [[START, "1"], [START + 120, "3.5"], [START + 240, "5"]],
        }
    ]


def test_a_range_of_over_11000_points_comes_whole_and_once(prometheus):
    times = range(START, START + 22_001)
    [series] = series_of(ask(prometheus, "time()", times))
    assert series["values"] == [[moment, str(moment)] for moment in times]
    with pytest.raises(LimitExceeded, match="FORECASTD_MAX_PULL_ROWS"):
        ask(prometheus, "time()", times, max_pull_rows=12_000)


def test_prometheus_explains_a_wrong_query(prometheus):
    with pytest.raises(ConnectionFailed, match="parse error"):
        ask(prometheus, "sum(load")


def test_warnings_are_passed_on_and_malformed_replies_refused():
    def answer(result, **others):
        reply = {"status": "success", "data": {"resultType": "matrix", "result": result}, **others}
        server.files["/api/v1/query_range"] = json.dumps(reply).encode()
        return ask(server, "load")

    with FileServer() as server:
        assert answer([], warnings=["a store is down"]).warnings == ["a store is down"]
        for result in (None, [1], [{"metric": {}, "values": [[1]]}]):
            with pytest.raises(ConnectionFailed, match="not that of a Prometheus"):
                answer(result)
        with pytest.raises(ConnectionFailed, match="native histograms"):
            answer([{"metric": {}, "histograms": [[1, {}]]}])


def ask_with_reply(**reply):
    with FileServer() as server:
        server.files["/api/v1/query_range"] = json.dumps(reply).encode()
        return ask(server, "load")


def test_infos_follow_the_warnings():
    data = {"resultType": "matrix", "result": []}
    matrix = ask_with_reply(status="success", data=data, infos=["ignored"], warnings=["down"])
    assert matrix.warnings == ["down", "ignored"]


def test_an_error_is_passed_on_whatever_data_comes_with_it():
    with pytest.raises(ConnectionFailed, match="too many samples"):
        ask_with_reply(status="error", error="too many samples", data={"resultType": ""})
