"""The pages of datasets and models, in a real browser."""

import re

from playwright.sync_api import expect

from app.schemas.examples import DEMO_SERIES
from tests.web.driving import MARKUP, button, choose, downloaded, menu, store, title, write_sales


def test_added_observations_are_counted_and_their_repairs_shown(page, server, name, tmp_path):
    file = write_sales(tmp_path / "sales.csv")
    server.client.put(f"/v1/datasets/{name}/file", files={"file": file.read_bytes()})
    file.write_text("month,sales\n2023-12-01,5\n2024-01-01,6\n2024-02-01,shut\n2024-03-01,7\n")
    choose(page, f"{server.url}/#/datasets/{name}", file)
    expect(page.get_by_text("It would add 2 points and correct 1.")).to_be_visible()
    page.get_by_text("1 repair").click()
    expect(page.locator("td").last).to_contain_text("shut")
    assert server.client.get(f"/v1/datasets/{name}/ids").json()["items"][0]["length"] == 36
    button(page, "Add them").click()
    expect(page.locator(".note.good")).to_contain_text("Added 2 points and corrected 1.")
    expect(page.locator(".readout")).to_contain_text("2024-03-01Actual 7")

    # A repeated month and a mistyped year, each settled on the page.
    file.write_text("month,sales\n2042-01-01,5\n2042-01-01,6\n")
    page.get_by_label("File", exact=True).set_input_files(file)
    for remedy in ("Add them up", "Accept them", "Add them"):
        button(page, remedy).click()
    expect(page.locator(".readout")).to_contain_text("2042-01-01Actual 11")
    page.get_by_text("Rename it, or delete some points").click()
    button(page, "Delete these points").click()
    expect(page.locator(".readout")).to_contain_text("2024-03-01Actual 7")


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


def test_every_type_of_model_is_offered(page, server, name):
    server.client.put(f"/v1/datasets/{name}", json={"series": [DEMO_SERIES]})
    page.goto(f"{server.url}/#/datasets/{name}")
    expect(page.locator(".plot canvas")).to_be_visible()
    offered = [o.get_attribute("value") for o in page.locator("select[name=type] option").all()]
    schemas = server.client.get("/openapi.json").json()["components"]["schemas"]
    types = schemas["ForecastRequest"]["properties"]["model"]["discriminator"]["mapping"]
    assert sorted(offered) == sorted(types)


def test_an_open_page_follows_runs_and_keeps_its_series(page, server, name):
    long = "a-long-id-that-differs-from-its-neighbour-only-at-the-end-"
    ids = [*(f"{long}{i}" for i in range(10, 30)), f"{long}1"]
    store(server.client, name, [{"id": id, "values": [1, 2, 3]} for id in ids])
    page.goto(f"{server.url}/#/models/{name}")
    page.get_by_label("Find a series").fill(ids[-1])
    first = page.locator(".ids button").first
    expect(first).to_have_text(ids[-1])
    assert first.evaluate("(entry) => entry.scrollWidth <= entry.clientWidth")
    first.click()

    later = {"series": [{"id": ids[-1], "values": [8], "offset": 3}]}
    server.client.post(f"/v1/datasets/{name}/observations", json=later)
    server.client.post(f"/v1/models/{name}/runs")
    expect(page.locator(".readout")).to_contain_text("Position 4Actual –Forecast 8")
    expect(title(page, ids[-1])).to_be_visible()

    expect(menu(page, "As forecast by")).to_contain_text(re.compile(r"\d\d:\d\d (GMT-[67]|M[SD]T)"))
    menu(page, "As forecast by").select_option("1")
    expect(page.locator(".readout")).to_contain_text("Position 3Actual 8Forecast 3")
    expect(page.get_by_text("its 80% range held 0 of them")).to_be_visible()

    button(page, "Refresh now").dblclick(delay=50)
    expect(page.locator(".facts").first).to_contain_text("Run 3succeeded")
    assert len(server.client.get(f"/v1/models/{name}/runs").json()["items"]) == 3


def test_a_failed_run_says_what_is_shown_and_leads_to_the_settings(page, server, name):
    series = [{"id": "good", "values": [1, 2, 3]}, {"id": "zero", "values": [1, 0, 3]}]
    store(server.client, name, series, model={"type": "naive", "transform": "log"})
    page.goto(f"{server.url}/#/models/{name}")
    expect(page.locator(".badge").first).to_have_text("1 series failed")
    expect(page.get_by_text("Run 1 could not forecast “zero”.")).to_be_visible()
    downloaded(page)
    expect(page.get_by_text("1 series has no forecast")).to_be_visible()

    later = {"series": [{"id": "good", "values": [0], "offset": 3}]}
    server.client.post(f"/v1/datasets/{name}/observations", json=later)
    button(page, "Refresh now").click()
    expect(page.get_by_role("alert")).to_contain_text("shown is the older one of run 1")
    page.get_by_role("link", name="Change the settings").click()
    page.get_by_text("Model options").click()
    expect(page.get_by_label("Others, as JSON")).to_be_empty()
    menu(page, "Transform").select_option("None")
    button(page, "Save the settings").click()
    expect(page.locator(".readout")).to_contain_text("Position 4Actual –Forecast 0")


def test_a_missing_page_and_a_dataset_in_use_lead_on(page, server, name):
    page.goto(f"{server.url}/#/datasets/{name}")
    expect(page.get_by_role("alert")).to_have_text(f"There is no dataset named '{name}'.")
    store(server.client, name, [{"values": [1, 2]}])
    button(page, "Try again").click()
    button(page, "Delete").click()
    page.get_by_role("link", name="See the models").click()
    expect(title(page, "Models")).to_be_visible()


def test_a_series_can_be_ended_renamed_and_deleted(page, server, name):
    def stored():
        entries = server.client.get(f"/v1/datasets/{name}/ids").json()["items"]
        return [(entry["id"], entry.get("ended", False)) for entry in entries]

    store(server.client, name, [{"id": id, "values": [1, 2]} for id in "ab"])
    page.goto(f"{server.url}/#/datasets/{name}?id=b")
    button(page, "End it").click()
    expect(button(page, "Resume it")).to_be_visible()
    page.get_by_text("Rename it, or delete some points").click()
    page.get_by_label("Id", exact=True).fill(MARKUP)
    button(page, "Rename").click()
    expect(title(page, f"{MARKUP} ended")).to_be_visible()
    assert stored() == [("a", False), (MARKUP, True)]
    button(page, "Delete it").click()
    expect(title(page, "a")).to_be_visible()
    assert stored() == [("a", False)]


def test_the_series_that_need_attention_are_listed(page, server, name):
    values = {"calm": [5, 6, 5], "jumps": [5, 6, 5], "zero": [1, 0, 3]}
    series = [{"id": id, "values": values[id]} for id in values]
    store(server.client, name, series, model={"type": "naive", "transform": "log"})
    page.goto(f"{server.url}/#/models/{name}/attention")
    expect(page.get_by_role("row", name="zero")).to_contain_text("needs positive values")
    page.get_by_text("Add an alert").click()
    menu(page, "Fires when").select_option("above")
    page.get_by_label("Threshold").fill("20")
    button(page, "Add the alert").click()
    expect(page.get_by_text("50% chance of rising above 20")).to_be_visible()

    later = {"series": [{"id": "jumps", "values": [50], "offset": 3}]}
    server.client.post(f"/v1/datasets/{name}/observations", json=later)
    button(page, "Refresh now").click()
    expect(page.get_by_text("1 firing")).to_be_visible()
    expect(page.get_by_role("link", name="jumps")).to_have_count(2)  # It fired, and it changed.
    page.get_by_role("link", name="jumps").first.click()
    expect(page.locator(".readout")).to_contain_text("Forecast 50")


def test_a_running_run_is_shown_before_the_one_that_waits(page, server, name):
    store(server.client, name, [{"values": [1, 2]}])
    (run,) = server.client.get(f"/v1/models/{name}/runs").json()["items"]
    running = run | {"number": 2, "status": "running", "progress": {"done": 3, "total": 8}}
    runs = {"items": [run | {"number": 3, "status": "queued"}, running, run], "next": None}
    page.route("**/runs?*", lambda route: route.fulfill(json=runs))
    page.goto(f"{server.url}/#/models/{name}/schedule")
    expect(page.locator(".facts")).to_contain_text("Run 2running3 of 8Run 3queued")
    expect(button(page, "Refresh now")).to_be_disabled()
