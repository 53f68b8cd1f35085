import re

import pytest

from tests.fleets import monthly_series, put_model


def test_every_route_refuses_an_unknown_parameter_and_names_those_that_it_takes(client):
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items() if path.startswith("/v1/") else ():
            reply = client.request(method, re.sub(r"{\w+}", "1", path) + "?horizen=6")
            assert (reply.status_code, reply.json()["code"]) == (422, "unknown_parameter"), path
            taken = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
            assert reply.json()["detail"].endswith(f"takes {', '.join(sorted(taken)) or 'none'}.")


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("horizon=2&horizon=5", 422),
        ("horizon=2&horizon=2", 200),
        ("id=s0&id=s1&levels=50&levels=60", 200),
        ("=1", 422),
    ],
)
def test_only_a_list_takes_several_values(client, name, query, status):
    put_model(client, name, monthly_series(2))
    assert client.get(f"/v1/models/{name}/forecast?{query}").status_code == status


def test_a_probe_may_carry_any_query(client):
    assert client.get("/healthz?from=balancer").status_code == 200
