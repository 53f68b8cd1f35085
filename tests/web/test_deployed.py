"""The console of a service that has a key, a path prefix and connections."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from app.schemas.examples import DEMO_SERIES
from tests.servers import Server
from tests.web.driving import button, menu, store, title

KEY, READ_KEY = "console-0123456789abcdef", "reading-0123456789abcdef"


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("deployed")


@pytest.fixture(scope="module")
def deployed(folder):
    settings = {"api_keys": KEY, "read_keys": READ_KEY, "path_prefix": "/planning"}
    settings["sources__shop"] = f"sqlite:///{folder}/shop.db"
    settings["destinations__reports"] = f"sqlite:///{folder}/reports.db"
    with Server(folder, **settings) as server:
        server.client.headers["Authorization"] = f"Bearer {KEY}"
        yield server


def give_key(page, key, reason):
    expect(page.get_by_role("dialog")).to_contain_text(reason)
    page.keyboard.type(f"{key}\n")


def test_it_asks_for_a_key_and_works_under_a_prefix(page, deployed):
    store(deployed.client, "demo", [DEMO_SERIES])
    page.goto(f"{deployed.url}/planning/#/models/demo")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Enter a key").click()
    give_key(page, "wrong", "Ask whoever runs it")
    give_key(page, READ_KEY, "not accepted")
    expect(page.locator(".plot canvas")).to_be_visible()
    expect(page.locator("pre")).to_contain_text("/planning/v1/models/demo/forecast")

    button(page, "Refresh now").click()
    button(page, "Enter another key").click()
    give_key(page, KEY, "can only read")
    expect(page.locator(".facts").first).to_contain_text("Run 2")
    assert KEY not in page.content()


def test_a_dataset_is_pulled_and_its_forecasts_are_published(page, deployed, folder):
    shop = folder / "shop.db"
    run_sql(shop, "CREATE TABLE sales (day, units)")
    run_sql(shop, "INSERT INTO sales VALUES ('2024-01-01', 3), ('2024-01-02', 4)")
    page.goto(f"{deployed.url}/planning/#/datasets")
    give_key(page, KEY, "Ask whoever runs it")
    page.get_by_label("Name").fill("sales")
    page.get_by_label("Query").fill("SELECT day, units FROM misspelt")
    button(page, "Save and pull").click()
    expect(page.get_by_role("alert")).to_contain_text("misspelt")
    page.get_by_label("Query").fill("SELECT day, units FROM sales")
    button(page, "Save and pull").click()
    expect(title(page, "Pulled from shop")).to_be_visible()

    menu(page, "Model").select_option("naive")
    button(page, "Fit").click()
    page.get_by_role("link", name="Destination").click()
    button(page, "Save the destination").click()
    expect(button(page, "Remove it")).to_be_visible()
    run_sql(shop, "INSERT INTO sales VALUES ('2024-01-03', 9)")
    button(page, "Refresh now").click()
    expect(page.get_by_text("Run 2 wrote 12 rows.")).to_be_visible()
    published = "SELECT DISTINCT point FROM forecasts WHERE run = 2"
    assert run_sql(folder / "reports.db", published) == [(9,)]
