"""The console and Swagger UI, in a real browser."""

import csv
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from app.schemas.examples import DEMO_SERIES
from tests.servers import Server

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
MARKUP = "<img src=x onerror=alert(1)>\"'/&amp;"
KEY = "console-0123456789abcdef"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
        give_up("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must not crash, break its policy, run injected script or leave loopback."""
    context, faults = browser.new_context(locale="en-US", timezone_id="America/Denver"), []
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("dialog", lambda box: faults.append(box) if box.type == "alert" else box.accept())
    local = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:")
    page.on("request", lambda request: local.match(request.url) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


def write_sales(path, columns=("sales",)):
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["month", *columns])
        for i, value in enumerate(DEMO_SERIES["values"]):
            values = [value * (1 + at) + at * (i % 5) for at in range(len(columns))]
            rows.writerow([f"{2021 + i // 12}-{i % 12 + 1:02}-01", *values])
    return path


def choose(page, url, path):
    page.goto(url)
    page.locator("input[type=file]").set_input_files(path)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def store(client, name, series):
    client.put(f"/v1/datasets/{name}", json={"series": series}).raise_for_status()
    model = {"dataset": name, "model": {"type": "naive"}, "horizon": 2}
    client.put(f"/v1/models/{name}", json=model).raise_for_status()


def test_a_file_becomes_a_chart_and_then_a_scheduled_model(page, server, name, tmp_path):
    choose(page, server.url, write_sales(tmp_path / f"{name}.csv"))
    expect(page.locator(".plot canvas")).to_be_visible()
    expect(page.locator(".verdict").first).to_contain_text("than repeating the last season")

    page.get_by_label("Steps ahead").fill("3")
    page.get_by_role("combobox", name="Model").select_option("seasonal_naive")
    expect(page.locator(".readout")).to_contain_text("2024-01-01Actual –Forecast 127")
    page.locator(".plot").press("ArrowRight")
    expect(page.locator(".readout")).to_contain_text("2024-02-01Actual –Forecast 122")

    page.get_by_role("combobox", name="Refresh").select_option("0 2 * * *")
    button(page, "Save as a model").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.locator(".readout")).to_contain_text("Forecast 127")
    model = server.client.get(f"/v1/models/{name}").json()
    assert (model["horizon"], model["model"]["type"]) == (3, "seasonal_naive")
    schedule = server.client.get(f"/v1/models/{name}/schedule").json()
    assert (schedule["cron"], schedule["timezone"]) == ("0 2 * * *", "America/Denver")

    page.get_by_role("link", name="Schedule").click()
    page.get_by_role("combobox", name="State").select_option("Paused")
    button(page, "Save the schedule").click()
    expect(page.locator(".facts")).to_contain_text("Paused")
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    assert server.client.get(f"/v1/models/{name}").status_code == 404


def test_markup_stays_text_and_the_command_gives_the_download(page, server, tmp_path):
    column = f"{MARKUP} $(x)"
    file = write_sales(tmp_path / '<b>it\'s; "a",\n$(x).csv', [column, "price"])
    choose(page, server.url, file)
    page.get_by_text("Correct how it was read").click()
    page.get_by_role("combobox", name="price").select_option("Ignore")
    button(page, "Read it again").click()
    expect(page.locator(".facts").first).not_to_contain_text("price")
    expect(page.get_by_role("heading", name=column)).to_be_visible()
    expect(page.locator(".drop strong")).to_contain_text("<b>it's")
    assert page.locator("main img").count() == 0

    with page.expect_download() as download:
        button(page, "CSV").click()
    command = page.locator("pre").text_content()
    variables = os.environ | {"no_proxy": "*"}
    printed = subprocess.check_output(["bash", "-c", command], cwd=tmp_path, env=variables)
    assert printed == download.value.path().read_bytes()
    assert len(printed.splitlines()) == 1 + 12


def test_a_file_that_cannot_be_read_is_explained_and_can_be_corrected(page, server, tmp_path):
    file = write_sales(tmp_path / "twice.csv")
    file.write_text(file.read_text() + "2023-12-01,5\n")
    choose(page, server.url, file)
    expect(page.get_by_role("alert")).to_contain_text("duplicates")
    page.get_by_role("combobox", name="Repeated periods").select_option("Add up")
    button(page, "Read it again").click()
    page.get_by_role("combobox", name="Model").select_option("naive")
    expect(page.locator(".readout")).to_contain_text("Forecast 160")


def test_added_observations_are_counted_and_their_repairs_shown(page, server, name, tmp_path):
    file = write_sales(tmp_path / "sales.csv")
    server.client.put(f"/v1/datasets/{name}/file", files={"file": file.read_bytes()})
    file.write_text("month,sales\n2023-12-01,5\n2024-01-01,6\n2024-02-01,shut\n2024-03-01,7\n")
    choose(page, f"{server.url}/#/datasets/{name}", file)
    button(page, "Add").click()
    expect(page.locator(".note.good")).to_contain_text("Added 2 points and corrected 1.")
    expect(page.locator(".readout")).to_contain_text("2024-03-01Actual 7")
    page.get_by_text("1 repair").click()
    expect(page.locator("td").last).to_contain_text("shut")


def test_a_model_can_be_searched_scored_and_refreshed_at_phone_width(page, server, name):
    def fits_the_screen():
        return page.evaluate("() => document.documentElement.scrollWidth") <= 375

    worst = f"{MARKUP}\n#?%"
    ids = [*(f"item-{i}" for i in range(40)), worst]
    store(server.client, name, [{"id": id, "values": [1, 2, 3, 4]} for id in ids])
    later = [{"id": id, "values": [90 if id == worst else 5], "offset": 4} for id in ids]
    server.client.post(f"/v1/datasets/{name}/observations", json={"series": later})

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{server.url}/#/models/{name}")
    button(page, "Next").press("Enter")
    expect(button(page, "item-15")).to_be_visible()
    expect(button(page, "Next")).to_be_focused()
    page.get_by_label("Find a series").fill("m-39")
    button(page, "item-39").press("Enter")
    expect(page.get_by_role("heading", name="item-39")).to_be_visible()
    expect(page.locator(".readout")).to_contain_text("Position 4Actual 5Forecast 4")
    assert fits_the_screen()

    page.get_by_role("link", name="Accuracy").click()
    expect(page.locator("td a").first).to_have_text(worst)
    assert fits_the_screen()
    page.locator("td a").first.click()
    expect(page.locator(".readout")).to_contain_text("Actual 90")
    assert page.locator("main img").count() == 0

    page.get_by_role("link", name="Runs").click()
    expect(page.locator("td .badge")).to_have_count(1)
    button(page, "Refresh now").click()
    expect(page.locator("td .badge")).to_have_text(["succeeded"] * 2)
    assert fits_the_screen()


def test_it_asks_for_a_key_and_works_under_a_prefix(page, tmp_path):
    with Server(tmp_path, api_keys=KEY, path_prefix="/planning") as keyed:
        keyed.client.headers["Authorization"] = f"Bearer {KEY}"
        store(keyed.client, "demo", [DEMO_SERIES])
        page.goto(f"{keyed.url}/planning/#/models/demo")
        for key, reason in (("wrong", "Ask whoever runs it"), (KEY, "not accepted")):
            expect(page.get_by_role("dialog")).to_contain_text(reason)
            page.keyboard.type(f"{key}\n")
        expect(page.locator(".plot canvas")).to_be_visible()
        expect(page.locator("pre")).to_contain_text("/planning/v1/models/demo/forecast")
        assert KEY not in page.content()


def test_every_type_of_model_is_offered(page, server, name):
    server.client.put(f"/v1/datasets/{name}", json={"series": [DEMO_SERIES]})
    page.goto(f"{server.url}/#/datasets/{name}")
    expect(page.locator(".plot canvas")).to_be_visible()
    offered = [o.get_attribute("value") for o in page.locator("select[name=type] option").all()]
    schemas = server.client.get("/openapi.json").json()["components"]["schemas"]
    types = schemas["ForecastRequest"]["properties"]["model"]["discriminator"]["mapping"]
    assert sorted(offered) == sorted(types)


def test_swagger_ui_runs_its_first_example_offline(page, server):
    for path in ("/", "/docs"):
        policy = server.client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    page.goto(f"{server.url}/docs")
    page.locator(".opblock-summary").first.click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
