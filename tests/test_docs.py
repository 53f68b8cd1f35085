"""What the README, the docs, Swagger UI and examples/ tell people to do, works."""

import csv
import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from app.schemas.examples import DEMO_CSV
from app.settings import Settings
from tests.databases import run_sql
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
def connections(tmp_path_factory):
    """The source and the destination that the examples name."""
    folder = tmp_path_factory.mktemp("connections")
    shop, reports = (f"sqlite:///{folder}/{name}.db" for name in ("shop", "reports"))
    sales = pd.read_csv(ROOT / "examples/store-sales.csv", header=0, names=["day", "sku", "units"])
    sales.to_sql("sales", shop, index=False)
    return {"sources__shop": shop, "destinations__reports": reports}


@pytest.fixture(scope="module")
def own_server(tmp_path_factory, connections):
    with Server(
        tmp_path_factory.mktemp("docs"), webhook_allow="127.0.0.1", **connections
    ) as server:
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


def run_commands(page, server, receiver, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    script = re.sub(r'"url":\s*"[^"]*"', f'"url": "{receiver}"', commands(page))
    script = script.replace(".venv/bin/forecastd", "forecastd")
    variables = {"PORT": str(server.port), "PROJECT": str(ROOT), "PYTHON": sys.executable}
    ended = subprocess.run(
        ["bash", "-c", PRELUDE + script],
        cwd=folder,
        env=environment() | variables,
        capture_output=True,
        errors="replace",
    )
    assert ended.returncode == 0, ended.stderr[-1000:] + ended.stdout[-1000:]


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_on_a_page_run_in_order(page, empty, receiver, tmp_path):
    run_commands(page, empty, receiver, tmp_path)


def test_the_recipes_answer_their_questions(empty, receiver, tmp_path):
    run_commands(ROOT / "docs/planning.md", empty, receiver, tmp_path)
    orders, months, cheaper = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("orders", "months", "cheaper")
    )
    week = orders[orders.step == 7]
    assert len(week) == 6
    assert (week["q0.95"] > week["mean"]).all()
    sales = pd.read_csv(ROOT / "examples/item-sales.csv")
    sold = sales.groupby([sales.date.str[:7], "store"]).units.sum()
    assert months[months.step == 1].actual.tolist() == sold["2024-04"].tolist()
    assert months[months.step == 2]["mean"].tolist() == pytest.approx(
        sold["2024-03"].tolist(), rel=0.2
    )
    assert months.complete.all()
    assert (cheaper["mean"] > months["mean"]).all()
    filling, steady = json.loads((tmp_path / "disks.json").read_text())["results"]
    assert "2024-05-01" < filling["crossing"]["likely"] < "2024-07-15"
    assert steady["crossing"]["likely"] is None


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


def resolved(document, schema):
    name = schema.get("$ref", "").split("/")[-1]
    return document["components"]["schemas"].get(name, schema)


def first_example(described):
    examples = described.get("examples") or [None]
    return examples[0] if isinstance(examples, list) else next(iter(examples.values()))["value"]


def parameter_value(parameter):
    """What Swagger UI fills in. Tried in a browser: a default comes before `examples`."""
    schema = parameter["schema"]
    given = (schema.get("example"), schema.get("default"), first_example(parameter))
    return next((value for value in given if value is not None), None)


def form_values(schema):
    """Swagger UI makes up a value for a field that has no default and no example."""
    return {
        name: first_example(field) if "examples" in field else field.get("default", "string")
        for name, field in schema["properties"].items()
        if name != "file"
    }


def test_the_examples_in_swagger_ui_run_from_top_to_bottom(empty, document, receiver):
    replies = {}
    for operation in operations(document):
        given = {"path": {}, "query": {}, "header": {}}
        for parameter in operation.get("parameters", []):
            if (value := parameter_value(parameter)) is not None:
                given[parameter["in"]][parameter["name"]] = value
        request, content = {}, operation.get("requestBody", {}).get("content", {})
        if form := content.get("multipart/form-data"):
            request = {"files": {"file": ("demo.csv", DEMO_CSV)}}
            request["data"] = form_values(resolved(document, form["schema"]))
        elif content:
            described = content["application/json"]
            body = first_example(described) or first_example(
                resolved(document, described["schema"])
            )
            assert body is not None, f"{operation['operationId']} has no example"
            request = {"json": body | {"url": receiver} if "url" in body else body}
        path = operation["path"].format(**given["path"])
        replies[operation["operationId"]] = empty.client.request(
            operation["method"], path, params=given["query"], headers=given["header"], **request
        )
    assert {name: reply.text for name, reply in replies.items() if not reply.is_success} == {}
    assert replies["get_accuracy"].json()["overall"]["count"] > 0


def test_refusals_are_documented_by_their_own_status(empty, document):
    documented = document["paths"]["/v1/models/{name}/forecast/table"]["get"]["responses"]
    for query, status in (("format=csv", 404), ("format=json", 422), ("", 422)):
        assert empty.client.get(f"/v1/models/absent/forecast/table?{query}").status_code == status
        assert "application/problem+json" in documented[str(status)]["content"]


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

    assert night(DEMO_CSV) == "2024-01-01"
    assert night("month,sku-1\n2024-01-01,140") == "2024-02-01"
    assert night("month,sku-1\n2024-01-01,140") == "2024-02-01"
    assert empty.client.get("/v1/models/sales").json()["latest_run"]["number"] == 3


def test_the_nightly_recipe_fills_the_table_and_fires_its_alert(
    empty, receiver, connections, tmp_path
):
    reports = connections["destinations__reports"]
    run_sql(reports, "DROP TABLE IF EXISTS forecasts")
    run_commands(ROOT / "docs/connections.md", empty, receiver, tmp_path)
    rows = run_sql(reports, "SELECT model, count(point), min(timestamp) FROM forecasts GROUP BY 1")
    assert rows == [("sales", 3 * 14, "2024-03-25")]
    alert = empty.client.get("/v1/models/sales/alerts/busy-day").json()
    # The third store's best days lie too near the threshold to tell.
    assert {series["id"] for series in alert["firing"]} - {"north"} == {"airport"}
