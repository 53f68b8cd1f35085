"""What the console's tests do again and again."""

import csv

from app.schemas.examples import DEMO_SERIES

MARKUP = "<img src=x onerror=alert(1)>\"'/&amp;"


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


def menu(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def title(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def downloaded(page, format="CSV"):
    with page.expect_download() as download:
        button(page, format).click()
    return download.value.path().read_bytes()


def store(client, name, series, **definition):
    client.put(f"/v1/datasets/{name}", json={"series": series}).raise_for_status()
    model = {"dataset": name, "model": {"type": "naive"}, "horizon": 2} | definition
    client.put(f"/v1/models/{name}", json=model).raise_for_status()
