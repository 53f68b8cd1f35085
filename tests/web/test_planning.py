"""Totals, holidays, events and thresholds, as a planner reaches them in a real browser."""

import csv
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.web.driving import button, choose, downloaded, menu, store, title, write_sales

USUAL = {
    ("north", "tea"): 40,
    ("north", "coffee"): 60,
    ("south", "tea"): 10,
    ("south", "coffee"): 20,
}


def write_retail(path):
    """Sales to 10 December 2024, which double in promotions and halve at Christmas."""
    lines = ["date,store,item,units,promo"]
    for count in range(740):
        day = date(2024, 12, 10) - timedelta(count)
        promo = int(count % 45 < 5)
        for (shop, item), usual in USUAL.items():
            units = usual * (1 + promo) / (2 if (day.month, day.day) == (12, 25) else 1)
            lines.append(f"{day},{shop},{item},{units + (count * count + usual) % 3 - 1},{promo}")
    path.write_text("\n".join(lines))
    return path


def totals(page, name):
    row = page.get_by_role("row").filter(has=button(page, name))
    return [float(text.replace(",", "")) for text in row.locator("td.number").all_text_contents()]


def test_a_retail_file_gives_store_totals_by_month_with_holidays(page, server, name, tmp_path):
    choose(page, server.url, write_retail(tmp_path / f"{name}.csv"))
    button(page, "Forecast units using promo").click()
    expect(menu(page, "Future regressors")).to_have_value("zero")
    menu(page, "Public holidays").select_option(label="Germany")
    menu(page, "Region").select_option(label="Bayern")
    page.get_by_label("By store").check()
    menu(page, "Totals by period").select_option("Month")
    button(page, "Forecast all of it").click()
    expect(page.get_by_role("columnheader", name="Jan 2025", exact=True)).to_be_visible()
    expect(page.get_by_label("Steps ahead")).to_have_value("52")

    # December has had five days of promotion, and January gets none.
    shown = {shop: totals(page, shop) for shop in ("north", "south")}
    assert shown["north"] == pytest.approx([100 * (31 + 5 - 0.5), 100 * 31], rel=0.03)
    assert shown["south"] == pytest.approx([30 * (31 + 5 - 0.5), 30 * 31], rel=0.03)
    rows = csv.DictReader(downloaded(page).decode("utf-8-sig").splitlines())
    january = {row["id"]: float(row["mean"]) for row in rows if row["timestamp"] == "2025-01-01"}
    assert january == pytest.approx({shop: shown[shop][1] for shop in shown}, abs=0.5)

    button(page, "south").click()
    expect(title(page, "Its series")).to_be_visible()
    parts = page.get_by_role("row").filter(has=page.get_by_role("button"))
    expect(parts).to_have_count(2)
    assert totals(page, "south/tea")[1] + totals(page, "south/coffee")[1] == pytest.approx(
        shown["south"][1], abs=1
    )

    button(page, "Save as a model").click()
    expect(title(page, name)).to_be_visible()
    model = server.client.get(f"/v1/models/{name}").json()
    assert (model["model"]["holidays"], model["groups"]) == ("DE-BY", {"store": ["store"]})


def test_a_stored_model_drills_down_and_says_when_a_threshold_is_passed(page, server, name):
    series = [
        {"id": f"{shop}/{item}", "start": "2024-01-01", "frequency": "MS"}
        | {"values": [usual + i + i % 2 / 10 for i in range(13)]}
        | {"attributes": {"store": shop, "item": item}}
        for (shop, item), usual in USUAL.items()
    ]
    groups = {"company": [], "store": ["store"]}
    store(server.client, name, series, model={"type": "drift"}, horizon=5, groups=groups)
    page.goto(f"{server.url}/#/models/{name}")
    expect(page.locator(".readout")).to_contain_text("Forecast 182")
    menu(page, "Totals by period").select_option("Quarter")
    expect(page.get_by_role("row", name="Q2 2025").first).to_contain_text("582")
    button(page, "north").click()
    expect(title(page, "Its series")).to_be_visible()
    expect(page.get_by_role("table").get_by_role("button")).to_have_text(
        ["north/tea", "north/coffee"]
    )
    button(page, "north/tea").last.click()
    page.get_by_label("Threshold", exact=True).fill("54.5")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Likely to rise above 54.5 by 2025-04-01.")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Likely to rise above 54.5 by 2025-04-01.")).to_be_visible()


def test_events_are_given_by_date_and_kept_in_the_settings(page, server, name, tmp_path):
    choose(page, server.url, write_sales(tmp_path / f"{name}.csv"))
    page.get_by_text("Your own events").click()
    days = ["2021-03-01", "2022-04-01", "2023-03-01", "2024-04-01"]
    for day in days:
        button(page, "Add a date").click()
        page.get_by_label("Event", exact=True).last.fill("Fair")
        page.get_by_label("First day").last.fill(day)
    button(page, "Save as a model").click()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_label("First day").last).to_have_value(days[-1])
    button(page, "Remove").first.click()
    button(page, "Save the settings").click()
    expect(page.locator(".readout")).to_be_visible()
    (event,) = server.client.get(f"/v1/models/{name}").json()["model"]["events"]
    assert (event["name"], [period["from"] for period in event["periods"]]) == ("Fair", days[1:])


def test_the_sample_file_is_forecast_in_one_click(page, server):
    page.goto(server.url)
    button(page, "Try a sample file").click()
    expect(page.locator(".verdict")).to_contain_text("and better than repeating last week")
    expect(page.get_by_role("alert")).to_have_count(0)
