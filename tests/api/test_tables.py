import io
import zipfile

import pandas as pd
import pytest

from app.schemas.forecasts import FORECAST_EXAMPLES

IDS = ["=1+1", "-2", "@a", "00123", 'a,"b"\nc', "{=A1}", "<r>x</r>", "https://example.com"]
COLUMNS = "id timestamp step point mean lower_80 upper_80 lower_95 upper_95 status run origin error"
SERIES = [{"id": i, "start": "2020-01-01", "frequency": "D", "values": [1, 3, 2.5]} for i in IDS]
DESCRIBED = [s | {"attributes": {text: text for text in [*IDS, "Step", ""]}} for s in SERIES]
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


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_attributes_get_columns_whose_names_and_cells_stay_text(client, kind):
    table = as_frame(
        client.post(f"/v1/forecast?format={kind}", json=BODY | {"series": DESCRIBED}), kind
    )
    defused = ["'" + i if kind == "csv" and i[0] in "=-@" else i for i in IDS]
    assert list(table)[13:] == [*defused, "attribute_Step", "attribute_"]
    assert [str(cell) for cell in table.iloc[0, 13:-2]] == [
        "123" if kind != "parquet" and i == "00123" else i for i in defused
    ]
    assert str(table.origin[0])[:10] == "2020-01-03"


def records(client, series=SERIES[:1], **options):
    return client.post(
        "/v1/forecast?format=records", json=BODY | {"series": series} | options
    ).json()


def test_options_add_columns_and_history_adds_rows(client):
    options = {
        "levels": [],
        "quantiles": [0.95],
        "above": 4,
        "history": 2,
        "include": ["components"],
    }
    rows = records(client, **options)
    (result,) = client.post("/v1/forecast", json=BODY | {"series": SERIES[:1]} | options).json()[
        "results"
    ]
    assert [(row["timestamp"][-2:], row["step"], row["actual"], row["point"]) for row in rows] == [
        ("02", -1, 3, None),
        ("03", 0, 2.5, None),
        ("04", 1, None, 2.5),
        ("05", 2, None, 2.5),
    ]
    assert rows[-1]["q0.95"] == result["forecast"]["quantiles"][0]["values"][-1]
    assert rows[-1]["crossing_probability"] == result["crossing"]["probability"][-1]
    assert sum(rows[-1][name] for name in result["components"]) == pytest.approx(2.5)


def test_a_table_holds_the_sums_that_were_asked_for(client):
    assert [row["mean"] for row in records(client, cumulative=True)] == [2.5, 5]
    rows = records(client, aggregate="W", horizon=3)
    assert [(row["timestamp"], row["mean"], row["actual"], row["complete"]) for row in rows] == [
        ("2020-01-05", 11.5, 6.5, True),
        ("2020-01-12", 2.5, 0, False),
    ]


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("paths=3", "`quantiles`"),
        ("include=total", "`cumulative`"),
        ("include=fitted", "JSON"),
        ("cumulative=true&aggregate=MS", "one table of each"),
        ("cumulative=true&include=components", "JSON"),
        ("aggregate=MS&below=0", "Leave out `aggregate`"),
    ],
)
def test_what_does_not_fit_is_refused_with_advice(client, stored, query, advice):
    problem = client.get(f"{stored}?format=csv&{query}").json()
    assert problem["code"] == "not_in_table"
    assert advice in problem["detail"]


def test_records_are_the_table_as_a_list(client, stored):
    rows = client.get(f"{stored}?format=records").json()
    table = as_frame(client.get(f"{stored}?format=csv"), "csv")
    assert [(row["id"], row["run"]) for row in rows] == list(zip(table.id, table.run, strict=True))
    assert client.get(f"{stored}?format=parquet").headers["x-failed-series"] == "1"


def test_a_workbook_holds_no_formula_or_link(client):
    reply = client.post("/v1/forecast?format=xlsx", json=BODY | {"series": DESCRIBED})
    sheet = zipfile.ZipFile(io.BytesIO(reply.content)).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_a_stored_table_has_every_series_and_a_row_for_one_that_failed(client, stored, kind):
    table = as_frame(client.get(stored, params={"format": kind}), kind)
    assert table.point[:-1].tolist() == [n for n in range(1100) for _ in range(2)]
    assert table.iloc[-1].dropna().to_dict() == {
        "id": "bad",
        "status": "failed",
        "run": 1,
        "error": "Expected at least one number in the series, but found none.",
    }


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
    result, *_ = client.post("/v1/forecast", json=FORECAST_EXAMPLES[example]["value"]).json()[
        "results"
    ]
    assert (result["status"], result["forecast"]["timestamps"][0]) == ("ok", "2024-01-01")
