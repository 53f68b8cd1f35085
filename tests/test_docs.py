"""What the README, the docs, Swagger UI and examples/ tell people to do, works."""

import csv
import json
import re
import shutil
import subprocess
import sys

import pytest

from app.schemas.examples import DEMO_SERIES
from app.settings import Settings
from tests.receivers import Receiver
from tests.servers import ROOT, Server, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Whatever address a command names, it reaches the test's server.
PRELUDE = """
set -euo pipefail
curl() { command curl -q --connect-to "::127.0.0.1:$PORT" --noproxy '*' --fail-with-body -sS "$@"; }
forecastd() { PYTHONPATH="$PROJECT" "$PYTHON" -m app "$@"; }
"""


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as listening:
        yield listening.url


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("docs"), webhook_allow="127.0.0.1") as server:
        yield server


@pytest.fixture
def empty(own_server):
    for kind in ("models", "datasets"):
        for item in own_server.client.get(f"/v1/{kind}").json()["items"]:
            own_server.client.delete(f"/v1/{kind}/{item['name']}").raise_for_status()
    return own_server


def commands(page):
    """The page's `sh` blocks that call the service. Other fences are only shown."""
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return "".join(block for block in blocks if re.search(r"\bcurl |forecastd forecast ", block))


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_on_a_page_run_in_order(page, empty, receiver, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = re.sub(r'"url":\s*"[^"]*"', f'"url": "{receiver}"', commands(page))
    script = script.replace(".venv/bin/forecastd", "forecastd")
    variables = {"PORT": str(empty.port), "PROJECT": str(ROOT), "PYTHON": sys.executable}
    ended = subprocess.run(
        ["bash", "-c", PRELUDE + script],
        cwd=tmp_path,
        env=environment() | variables,
        capture_output=True,
        errors="replace",
    )
    assert ended.returncode == 0, ended.stderr[-1000:] + ended.stdout[-1000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_to_files(page):
    targets = re.findall(r"]\((?!https?:)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented_and_every_documented_one_exists():
    page = (ROOT / "docs/operations.md").read_text()
    listed = re.findall(r"^\| `FORECASTD_(\w+?)(?:__<NAME>)?`", page, re.M)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


@pytest.fixture(scope="module")
def document(own_server):
    return own_server.client.get("/openapi.json").json()


def operations(document):
    """In the order that Swagger UI shows them."""
    tags = [tag["name"] for tag in document["tags"]]
    found = [
        operation | {"method": method.upper(), "path": path}
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    return sorted(found, key=lambda operation: tags.index(operation["tags"][0]))


def test_operations_have_short_unique_ids_and_a_description(document):
    ids = [operation["operationId"] for operation in operations(document)]
    assert len(set(ids)) == len(ids)
    assert [name for name in ids if not re.fullmatch(r"[a-z]+(_[a-z]+){0,3}", name)] == []
    assert all(operation["summary"].endswith(".") for operation in operations(document))
    assert [name for name in document["components"]["schemas"] if not name.isalnum()] == []


def test_no_default_is_an_object_which_client_generators_would_refuse(document):
    assert not re.search(r'"default": \[?{', json.dumps(document["components"]))


def example_of(document, described):
    """What Swagger UI fills in for a parameter, a body or a form field."""
    if examples := described.get("examples"):
        return examples[0] if isinstance(examples, list) else next(iter(examples.values()))["value"]
    if reference := described.get("$ref"):
        return example_of(document, document["components"]["schemas"][reference.split("/")[-1]])
    if inner := described.get("schema") or described.get("anyOf", [None])[0]:
        return example_of(document, inner)
    fields = described.get("properties", {}).items()
    return {name: value for name, field in fields if (value := example_of(document, field))} or None


def demo_file():
    rows = [f"{2021 + i // 12}-{i % 12 + 1:02}-01,{v}" for i, v in enumerate(DEMO_SERIES["values"])]
    return "\n".join(["date,sku-1", *rows])


def test_the_examples_in_swagger_ui_run_from_top_to_bottom(empty, document, receiver):
    shown = operations(document)
    deletes = [operation for operation in shown if operation["method"] == "DELETE"]
    failures = {}
    for operation in [o for o in shown if o not in deletes] + deletes[::-1]:
        given = {"path": {}, "query": {}, "header": {}}
        for parameter in operation.get("parameters", []):
            if (value := example_of(document, parameter)) is not None:
                given[parameter["in"]][parameter["name"]] = value
        request, content = {}, operation.get("requestBody", {}).get("content", {})
        if form := content.get("multipart/form-data"):
            request = {"files": {"file": ("demo.csv", demo_file())}}
            request["data"] = example_of(document, form)
        elif content:
            body = example_of(document, content["application/json"])
            assert body is not None, f"{operation['operationId']} has no example"
            request = {"json": body | {"url": receiver} if "url" in body else body}
        path = operation["path"].format(**given["path"])
        reply = empty.client.request(
            operation["method"], path, params=given["query"], headers=given["header"], **request
        )
        # The tour's runs have ended long before anyone could cancel one.
        if not reply.is_success and reply.json()["code"] != "run_finished":
            failures[operation["operationId"]] = reply.text
    assert failures == {}


def test_the_nightly_caller_moves_the_forecast_on(empty, tmp_path):
    def night(content):
        (tmp_path / "today.csv").write_text(content)
        subprocess.run(
            [sys.executable, ROOT / "examples/nightly.py", "sales", "today.csv", "forecast.csv"],
            cwd=tmp_path,
            env=environment(url=empty.url) | {"no_proxy": "*"},
            check=True,
            timeout=120,
        )
        with (tmp_path / "forecast.csv").open(encoding="utf-8-sig") as table:
            return next(csv.DictReader(table))["timestamp"]

    assert night(demo_file()) == "2024-01-01"
    assert night("date,sku-1\n2024-01-01,140") == "2024-02-01"
    assert night("date,sku-1\n2024-01-01,140") == "2024-02-01"
    assert empty.client.get("/v1/models/sales").json()["latest_run"]["number"] == 3
