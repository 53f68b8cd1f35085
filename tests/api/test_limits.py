import resource

import pytest

from tests.api.oversized import MEMORY_CAP, OVERSIZED, raw, send
from tests.api.test_computing import SLOW
from tests.servers import Server


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Default limits but for time, in a process that cannot take much memory."""
    folder = tmp_path_factory.mktemp("capped")
    with Server(folder, threads=2, max_series_seconds=0.2, max_call_seconds=1) as server:
        if hasattr(resource, "prlimit"):
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield server.client


@pytest.mark.parametrize("case", OVERSIZED)
def test_input_past_a_limit_is_refused_by_its_name(capped, case):
    words, build = OVERSIZED[case]
    reply = send(capped, build())
    assert reply.status_code == (413 if case.startswith("body") else 422)
    assert words in reply.json()["detail"]


def test_a_file_of_many_columns_is_read_in_little_address_space(capped):
    header = ",".join(f"s{number}" for number in range(3_000))
    content = header + ("\n" + ",".join(["12.5"] * 3_000)) * 400
    reply = capped.post("/v1/preview", files={"file": content.encode()})
    assert reply.json()["row_count"] == 400


def test_every_route_that_takes_json_refuses_deep_nesting(client, name):
    paths = client.get("/openapi.json").json()["paths"]
    details = {
        (method, path): send(
            client, raw('{"a":' * 200_000, method=method, url=path.replace("{name}", name))
        ).json()["detail"]
        for path, operations in paths.items()
        for method, operation in operations.items()
        if "application/json" in operation.get("requestBody", {}).get("content", {})
    }
    assert len(details) >= 10
    assert [route for route, detail in details.items() if "nested too deeply" not in detail] == []


def test_series_that_run_out_of_time_fail_and_name_the_limits(capped):
    problem = capped.post("/v1/forecast", json=SLOW).json()
    assert problem["code"] == "time_limit"
    assert "FORECASTD_MAX_SERIES_SECONDS" in problem["detail"]
    assert "FORECASTD_MAX_CALL_SECONDS" in problem["detail"]
