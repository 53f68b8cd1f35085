"""From a file to a forecast, in a real browser."""

import codecs
import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.web.driving import MARKUP, button, choose, downloaded, menu, title, write_sales

# The share of the chart's pixels that are close to the text's colour, as the history is.
HISTORY_INK = """() => {
  const canvas = document.querySelector(".plot canvas");
  const ink = getComputedStyle(document.body).color.match(/\\d+/g);
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const isInk = (at) => ink.every((value, k) => Math.abs(data[at + k] - value) < 8);
  return data.filter((alpha, at) => at % 4 === 3 && alpha > 200 && isInk(at - 3)).length > 200;
}"""


def write(folder, text):
    (path := folder / "data.csv").write_text(text)
    return path


def months(*columns):
    rows = zip(*columns, strict=True)
    return "".join(
        f"{2020 + i // 12}-{i % 12 + 1:02}-01,{','.join(map(str, row))}\n"
        for i, row in enumerate(rows)
    )


def test_a_file_becomes_a_chart_and_then_a_scheduled_model(page, server, name, tmp_path):
    choose(page, server.url, write_sales(tmp_path / f"{name}.csv"))
    expect(page.locator(".plot canvas")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("better than repeating last year")

    page.get_by_label("Steps ahead").fill("3")
    menu(page, "Model").select_option("seasonal_naive")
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

    table = downloaded(page)
    command = page.locator("pre").text_content()
    variables = os.environ | {"no_proxy": "*"}
    printed = subprocess.check_output(["bash", "-c", command], cwd=tmp_path, env=variables)
    assert codecs.BOM_UTF8 + printed == table
    assert len(printed.splitlines()) == 1 + 12


def test_the_chart_outlasts_another_page_and_dark_mode(page, server, tmp_path):
    choose(page, server.url, write_sales(tmp_path / "sales.csv"))
    expect(page.locator(".plot canvas")).to_be_visible()
    page.get_by_role("link", name="Datasets").click()
    expect(title(page, "Datasets")).to_be_visible()
    page.go_back()
    expect(page.locator(".plot canvas")).to_be_visible()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function(HISTORY_INK)


@pytest.mark.parametrize(
    ("rows", "words", "remedy", "readout"),
    [
        ("2024-01-01,1 2024-01-02,2 2024-01-02,3", "Repeated periods", "Add them up", "Forecast 5"),
        (
            "2024-01-01,1 2024-01-02,2 2024-01-33,3 2024-01-04,4 2024-01-05,5",
            "YYYY-MM-DD",
            "Skip such rows",
            "2024-01-06",
        ),
        ("01/02/2024,7", "DD/MM/YYYY", "The dates are DD/MM/YYYY", None),
    ],
)
def test_a_refused_file_is_shown_and_mended_in_one_click(
    page, server, tmp_path, rows, words, remedy, readout
):
    choose(page, server.url, write(tmp_path, "\n".join(["day,sales", *rows.split()])))
    expect(page.get_by_role("alert")).to_contain_text(words)
    expect(page.get_by_role("alert")).not_to_contain_text(re.compile("[`%_]"))
    expect(page.get_by_role("table")).to_contain_text("sales")
    button(page, remedy).click()
    if readout is None:  # One date gives no frequency, so a second refusal follows.
        button(page, "Change “Frequency”").click()
        expect(menu(page, "Frequency")).to_be_focused()
        menu(page, "Frequency").select_option("Daily")
        button(page, "Read it again").click()
    menu(page, "Model").select_option("naive")
    expect(page.locator(".readout")).to_contain_text(readout or "2024-02-02")
    expect(page.locator(".verdict")).to_contain_text("too little history")


def test_a_refused_model_offers_a_way_on(page, server, tmp_path):
    choose(page, server.url, write(tmp_path, "month,n\n" + months([3, 0, 4, 1] * 3)))
    menu(page, "Model").select_option("naive")
    page.get_by_text("Model options").click()
    menu(page, "Transform").select_option("Logarithm")
    button(page, "Use no transform").click()
    for typed in ("{", '{"misspelt": 1}'):
        expect(page.locator(".readout")).to_contain_text("Forecast 1")
        page.get_by_label("Others, as JSON").fill(typed)
        button(page, "Forecast").click()
        expect(page.get_by_role("alert")).not_to_contain_text("/docs")
        button(page, "Clear the JSON options").click()
    page.route("**/v1/forecast/file", lambda route: route.abort(), times=1)
    menu(page, "Model").select_option("drift")
    button(page, "Try again").click()
    expect(page.locator(".plot canvas")).to_be_visible()


def test_a_download_has_what_was_just_typed(page, server, tmp_path):
    choose(page, server.url, write_sales(tmp_path / "sales.csv", ["crème"]))
    menu(page, "Model").select_option("naive")
    expect(page.locator(".readout")).to_contain_text("Forecast 155")
    page.get_by_label("Steps ahead").fill("2")
    rows = downloaded(page).decode("utf-8-sig").splitlines()
    assert [row.split(",")[0] for row in rows] == ["id", '"crème"', '"crème"']

    page.get_by_label("Steps ahead").fill("0")
    button(page, "CSV").click()
    expect(page.get_by_label("Steps ahead")).to_be_focused()


def test_a_flag_is_not_shown_first_and_the_choice_outlasts_another_reading(page, server, tmp_path):
    columns = [[i % 2 for i in range(24)], range(5, 29), range(50, 74)]
    choose(page, server.url, write(tmp_path, "month,on,north,south\n" + months(*columns)))
    expect(title(page, "north")).to_be_visible()
    button(page, "south").click()
    page.get_by_text("Correct how it was read").click()
    menu(page, "on").select_option("Ignore")
    button(page, "Read it again").click()
    expect(button(page, "on")).to_have_count(0)
    expect(title(page, "south")).to_be_visible()


def test_a_rate_has_the_digits_that_tell_it_from_its_bounds(page, server, tmp_path):
    rates = [1.082 + (i % 2) / 10_000 for i in range(25)]
    choose(page, server.url, write(tmp_path, "month,rate\n" + months(rates)))
    menu(page, "Model").select_option("naive")
    # Steps of 0.0001, and the normal distribution's 1.28.
    expect(page.locator(".readout")).to_contain_text("Forecast 1.08280% 1.08187 to 1.08213")


def test_a_failed_save_leaves_nothing_and_can_be_repeated(page, server, name, tmp_path):
    choose(page, server.url, write_sales(tmp_path / f"{name}.csv"))
    menu(page, "Model").select_option("naive")
    menu(page, "Refresh").select_option("Every hour")
    page.route("**/schedule", lambda route: route.abort(), times=1)
    button(page, "Save as a model").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    for kind in ("models", "datasets"):
        assert server.client.get(f"/v1/{kind}/{name}").status_code == 404

    server.client.put(f"/v1/datasets/{name}", json={"series": [{"values": [1]}]})
    button(page, "Try again").click()
    button(page, f"Call it {name}-2").click()
    expect(title(page, f"{name}-2")).to_be_visible()
    assert server.client.get(f"/v1/models/{name}-2/schedule").json()["cron"] == "0 * * * *"
    assert server.client.get(f"/v1/datasets/{name}").status_code == 200


def test_any_series_of_a_large_file_can_be_found(page, server, tmp_path):
    rows = [f"{2000 + year},s{i},{i + year}" for i in range(120) for year in range(15 if i else 3)]
    choose(page, server.url, write(tmp_path, "\n".join(["year,shop,sold", *rows])))
    expect(page.get_by_label("Steps ahead")).to_have_value("5")
    menu(page, "Model").select_option("naive")
    page.get_by_label("Find a series").fill("S119")
    button(page, "s119").click()
    expect(page.locator(".readout")).to_contain_text("Forecast 133")
