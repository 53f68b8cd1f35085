import io
import zipfile

import pandas as pd
import pytest

from app.schemas.forecasts import FORECAST_EXAMPLES

IDS = ["=1+1", "-2", "@a", "00123", 'a,"b"\nc', "{=A1}", "<r>x</r>", "https://example.com"]
COLUMNS = "id timestamp step point mean lower_80 upper_80 lower_95 upper_95 status"
SERIES = [{"id": i, "start": "2020-01-01", "frequency": "D", "values": [1, 3, 2.5]} for i in IDS]
BODY = {"model": {"type": "naive"}, "horizon": 2}


def as_frame(reply, kind):
    assert reply.status_code == 200, reply.text
    assert f".{kind}" in reply.headers["content-disposition"]
    file = io.BytesIO(reply.content)
    if kind == "parquet":
        return pd.read_parquet(file)
    if kind == "csv":
        return pd.read_csv(file, dtype={"id": str})
    return pd.read_excel(file, engine="calamine", dtype={"id": str})


@pytest.fixture(scope="module")
def stored(client):
    """More series than a batch holds, and one that fails."""
    many = [{"id": f"n{n}", "values": [n, n + 1.5, n]} for n in range(1100)]
    client.put("/v1/datasets/tables", json={"series": [*many, {"id": "bad", "values": [None]}]})
    assert client.put("/v1/models/tables?wait=120", json=BODY | {"dataset": "tables"}).is_success
    return "/v1/models/tables/forecast"


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_a_table_holds_what_the_json_does(client, kind):
    body = BODY | {"series": SERIES}
    expected = client.post("/v1/forecast", json=body).json()["results"][0]["forecast"]
    table = as_frame(client.post(f"/v1/forecast?format={kind}", json=body), kind)
    assert list(table) == COLUMNS.split()
    defused = ["'" + i if kind == "csv" and i[0] in "=-@" else i for i in IDS]
    assert table.id[::2].tolist() == defused
    assert [str(time)[:10] for time in table.timestamp[:2]] == expected["timestamps"]
    assert table.step[:3].tolist() == [1, 2, 1]
    assert table.upper_95[:2].tolist() == pytest.approx(expected["intervals"][1]["upper"], 1e-15)


def test_a_workbook_holds_no_formula_or_link(client):
    reply = client.post("/v1/forecast?format=xlsx", json=BODY | {"series": SERIES})
    sheet = zipfile.ZipFile(io.BytesIO(reply.content)).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_a_stored_table_has_every_series_and_a_row_for_one_that_failed(client, stored, kind):
    table = as_frame(client.get(stored, params={"format": kind}), kind)
    assert table.point[:-1].tolist() == [n for n in range(1100) for _ in range(2)]
    assert table.iloc[-1].dropna().to_dict() == {"id": "bad", "status": "failed"}


def test_a_table_takes_the_options_of_the_json(client, stored):
    table = as_frame(client.get(f"{stored}?format=csv&id=n7&horizon=3&levels=99.5"), "csv")
    assert (table.point.tolist(), list(table)[5:7]) == ([7] * 3, ["lower_99.5", "upper_99.5"])
    what_if = client.post(f"{stored}?format=csv&id=n7", json={"horizon": 3, "levels": [99.5]})
    assert as_frame(what_if, "csv").equals(table)
    assert client.get(f"{stored}?format=xlsx&horizon=1000").json()["code"] == "limit_exceeded"
    assert client.get(f"{stored}?format=csv&id=moon").status_code == 404


def test_query_lists_may_be_repeated_or_comma_separated(client, stored):
    joined = client.get(f"{stored}?id=n1&levels=50,90&include=fitted,total").json()
    assert (
        joined
        == client.get(f"{stored}?id=n1&levels=50&levels=90&include=fitted&include=total").json()
    )
    (result,) = joined["results"]
    assert [interval["level"] for interval in result["forecast"]["intervals"]] == [50, 90]
    assert {"fitted", "total"} <= result.keys()


def test_parquet_gives_moments_where_the_series_have_a_zone(client):
    series = {"start": "2024-10-27T00:00", "frequency": "h", "timezone": "Europe/Berlin"}
    body = BODY | {"series": [series | {"values": [1, 2]}]}
    table = as_frame(client.post("/v1/forecast?format=parquet", json=body), "parquet")
    assert table.timestamp.tolist() == list(
        pd.date_range("2024-10-27", periods=2, freq="h", tz="UTC")
    )


@pytest.mark.parametrize(
    ("kind", "time", "expected"),
    [
        ("xlsx", {"start": "2024-02-28T23:45"}, pd.Timestamp("2024-02-29 00:45")),
        ("xlsx", {"start": "1899-01-01T00:00"}, "1899-01-01T01:00:00"),
        (
            "parquet",
            {"start": "1960", "timezone": "Africa/Monrovia"},
            "1960-01-01T01:00:00-00:44:30",
        ),
    ],
)
def test_a_time_is_text_only_where_the_format_cannot_hold_it(client, kind, time, expected):
    body = BODY | {"series": [time | {"frequency": "h", "values": [1]}]}
    table = as_frame(client.post(f"/v1/forecast?format={kind}", json=body), kind)
    assert table.timestamp[0] == expected


@pytest.mark.parametrize("example", FORECAST_EXAMPLES)
def test_each_example_runs_as_it_stands(client, example):
    (result,) = client.post("/v1/forecast", json=FORECAST_EXAMPLES[example]["value"]).json()[
        "results"
    ]
    assert (result["status"], result["forecast"]["timestamps"][0]) == ("ok", "2024-01-01")
