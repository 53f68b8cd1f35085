"""Schemathesis over the whole OpenAPI document. FUZZ_CASES sets how many cases, in all."""

import itertools
import os
from collections import Counter
from copy import deepcopy

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app.schemas.examples import DEMO_SERIES
from tests.receivers import Receiver
from tests.servers import Server

CASES = int(os.environ.get("FUZZ_CASES", "150"))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
FILES = [
    b"date,sku-1,price\n" + b"".join(b"2021-%02d-01,%d,2\n" % (m, m % 5) for m in range(1, 13)),
    b"store;day;sold\na;01.02.2021;1,5\na;02.02.2021;2\nb;01.02.2021;\nb;02.02.2021;4\n",
]


def strategies(document):
    """For each operation, valid requests and then invalid ones."""
    for result in schemathesis.openapi.from_dict(deepcopy(document)).get_all_operations():
        yield result.ok().as_strategy(schemathesis.GenerationMode.POSITIVE)
    # Schemathesis 4.32 crashes as it mutates a form with a binary field, so here files are text.
    for schema in document["components"]["schemas"].values():
        if "file" in schema.get("properties", {}):
            schema["properties"]["file"] = {"type": "string"}
    for result in schemathesis.openapi.from_dict(document).get_all_operations():
        if (operation := result.ok()).body or operation.query or operation.path_parameters:
            yield operation.as_strategy(schemathesis.GenerationMode.NEGATIVE)


def restore_demo(client):
    if client.get("/v1/models/demo").status_code == 404:
        client.put("/v1/datasets/demo?replace=true", json={"series": [DEMO_SERIES]})
        client.put("/v1/models/demo", json={"dataset": "demo", "horizon": 3}).raise_for_status()
        client.post("/v1/models/demo/backtests", json={"windows": 1})


def aim(case, turn, receiver):
    """Random names and files would nearly all end at the first check, so most are made real."""
    body = case.body if isinstance(case.body, dict) else {}
    if case.path.endswith("/webhook") and case.method.upper() == "PUT":
        case.body, case.media_type = body | {"url": receiver}, "application/json"
    elif "url" in body:
        body["url"] = receiver
    if turn % 4:
        for known in ({"name": "demo"}, {"number": 1}):
            if known.keys() <= case.path_parameters.keys():
                case.path_parameters.update(known)
        real = {"dataset": "demo", "file": FILES[turn % 2]}
        body.update({key: value for key, value in real.items() if key in body})
    if turn % 4 == 1:
        case.query.pop("cursor", None)
        case.query.update({"id": "sku-1"} if "id" in case.query else {})
        body.update({"series": [DEMO_SERIES]} if "series" in body else {})
        body.update({"horizon": 3} if "horizon" in body else {})


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_request_gets_a_500_or_a_reply_outside_its_schema(tmp_path):
    settings = {"webhook_allow": "127.0.0.1", "max_series_seconds": 1, "max_call_seconds": 3}
    with Receiver() as receiver, Server(tmp_path, **settings) as server:
        cases = list(strategies(server.client.get("/openapi.json").json()))
        failures, statuses, turns = {}, Counter(), itertools.count()

        def attempt(case):
            aim(case, next(turns), receiver.url)
            reply = case.call(base_url=server.url, timeout=150, allow_redirects=False)
            statuses[reply.status_code] += 1
            try:
                # `records` is JSON, but a table, and so not of the schema of the reply.
                is_table = "format=records" in reply.request.url
                case.validate_response(reply, checks=CHECKS[:-1] if is_table else CHECKS)
            except FailureGroup as group:
                report = [*map(str, group.exceptions), reply.request.url, str(reply.request.body)]
                failures[case.operation.label, reply.status_code] = "\n".join(
                    part[:1000] for part in report
                )
            if case.method.upper() == "DELETE":
                restore_demo(server.client)

        restore_demo(server.client)
        share = hypothesis.settings(max_examples=-(-CASES // len(cases)), phases=["generate"])
        for strategy in cases:
            share(hypothesis.given(strategy)(attempt))()

    print(f"{statuses.total():,} cases: {dict(statuses)}")
    crashes = [line for line in server.log.read_text().splitlines() if '"frames"' in line]
    assert not failures, "\n\n".join(f"{key}\n{text}" for key, text in failures.items())
    assert not crashes
