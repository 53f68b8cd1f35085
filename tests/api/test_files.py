import io
import json

import pandas as pd
import pytest

from tests.servers import ROOT

AIRLINE = (ROOT / "examples" / "airline-passengers.csv").read_bytes()
STORES = (ROOT / "examples" / "store-sales.csv").read_bytes()


def send(client, path, content, method="POST", **fields):
    data = content if isinstance(content, bytes) else content.replace(" | ", "\n").encode()
    return client.request(method, f"/v1{path}", files={"file": ("any.bin", data)}, data=fields)


class Dataset:
    def __init__(self, client, name):
        self.client, self.path = client, f"/datasets/{name}"

    def put(self, content, **fields):
        return send(self.client, f"{self.path}/file", content, "PUT", **fields)

    def add(self, content, **fields):
        return send(self.client, f"{self.path}/observations/file", content, **fields)

    def series(self):
        items = self.client.get(f"/v1{self.path}/series").json()["items"]
        return {item["id"]: item for item in items}

    def values(self):
        return {series_id: item["values"] for series_id, item in self.series().items()}


@pytest.fixture
def dataset(client, name):
    return Dataset(client, name)


def test_a_file_is_forecast_as_its_series_would_be(client):
    read = send(client, "/read", STORES).json()
    assert (read["series_count"], read["reading"]["id_columns"]) == (3, ["store"])
    spec = {"type": "theta"}
    body = {"model": spec, "horizon": 3, "levels": [50, 90], "include": ["fitted", "total"]}
    expected = client.post("/v1/forecast", json=body | {"series": read["series"]}).json()
    fields = {"model": json.dumps(spec), "horizon": 3, "levels": "50,90", "sheet": ""}
    reply = send(client, "/forecast/file", STORES, **fields, include=["fitted", "total"]).json()
    assert reply == expected | {"reading": read["reading"]}


def test_a_reading_can_be_sent_back_as_options(client):
    first = send(client, "/read", STORES).json()
    names = "time_column value_columns id_columns frequency date_format encoding duplicates gaps"
    options = {name: first["reading"][name] for name in names.split()}
    assert send(client, "/read", STORES, **options).json() == first


def test_read_gives_the_series_asked_for(client):
    for query, ids in (("limit=1", ["north"]), ("id=airport", ["airport"]), ("limit=0", [])):
        assert [s["id"] for s in send(client, f"/read?{query}", STORES).json()["series"]] == ids
    assert send(client, "/read?id=moon", STORES).status_code == 404


@pytest.mark.parametrize(
    ("content", "fields", "location"),
    [
        (AIRLINE, {"model": "{"}, "model"),
        (AIRLINE, {"model": "prophet"}, "model.type"),
        (AIRLINE, {"levels": "0.95"}, "levels.0"),
        (AIRLINE, {"value_column": "v"}, "value_column"),
        (AIRLINE, {"value_columns": "v"}, "value_columns"),
        (AIRLINE, {"horizon": 10**6}, "horizon"),
        (b"PK\x03\x04 and no more", {}, "file"),
        ("date,v | 01/01/2020,1 | 01/02/2020,2", {}, "date_format"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_field_that_would_help(client, content, fields, location):
    reply = send(client, "/forecast/file", content, **{"horizon": 2} | fields)
    assert (reply.status_code, reply.json()["errors"][0]["location"]) == (422, location)


def test_storing_a_file_again_is_harmless(client, dataset):
    created = dataset.put(STORES)
    assert (created.status_code, created.json()["series_count"]) == (201, 3)
    assert client.get(f"/v1{dataset.path}").json()["reading"] == created.json()["reading"]
    assert (dataset.put(STORES).status_code, dataset.put(AIRLINE).status_code) == (200, 409)


FIRST = "day;shop;sold | 30/01/2020;007;1,5 | 30/01/2020;8;2 | 31/01/2020;007;3 | 31/01/2020;8;4"


def test_a_later_file_of_one_row_is_read_as_the_first_was(dataset):
    dataset.put(FIRST)
    reply = dataset.add("Day;Shop;Sold | 01/02/2020;007;1.234").json()
    assert (reply["points_added"], reply["reading"]["row_count"]) == (1, 1)
    dataset.add("day,shop,sold | 2020-02-02,8,6 | 2020-01-31,8, | 2020-02-02,9,7")
    assert dataset.values() == {"007": [1.5, 3, 1234], "8": [2, 4, None, 6], "9": [7]}


def test_a_later_file_in_the_other_date_order_changes_nothing(dataset):
    dataset.put(FIRST)
    assert dataset.add("day;shop;sold | 02/01/2020;8;5 | 02/13/2020;8;6").status_code == 422
    assert dataset.values()["8"] == [2, 4]


def test_a_later_file_may_have_fewer_or_more_columns_of_series(dataset):
    dataset.put("month,a,b | 2020-01,1,3 | 2020-02,2,4")
    dataset.add("month,B,c | 2020-03,5,6")
    assert dataset.values() == {"a": [1, 2], "b": [3, 4, 5], "c": [6]}


def test_ids_keep_their_suffix_when_a_later_file_has_one_value_column(dataset):
    dataset.put(
        "month,who,x,y | 2020-01,a,1,2.5 | 2020-01,b,3,4.5 | 2020-02,a,5,6.5 | 2020-02,b,7,8.5"
    )
    dataset.add("month,who,y | 2020-03,b,9")
    assert dataset.values()["b/y"] == [4.5, 8.5, 9]


def test_a_later_file_may_have_one_period_across(dataset):
    dataset.put("land,code,2019,2020 | Peru,PE,1,2 | Mali,ML,3,4")
    assert dataset.add("land,code,2021 | Mali,ML,5").status_code == 200
    assert dataset.values() == {"Peru": [1, 2], "Mali": [3, 4, 5]}


def test_another_stores_file_does_not_overwrite_the_only_store(dataset):
    dataset.put("date,store,v | 2020-01-01,a,1 | 2020-01-02,a,2")
    assert dataset.add("date,store,v | 2020-01-02,b,9").json()["code"] == "ambiguous_ids"
    dataset.add("date,store,v | 2020-01-03,a,3")
    assert dataset.values() == {"v": [1, 2, 3]}


def test_a_file_for_a_dataset_from_json_must_show_its_ids(client, dataset):
    series = [{"id": "a", "start": "2020-01-01", "frequency": "D", "values": [1]}]
    client.put(f"/v1{dataset.path}", json={"series": series})
    assert dataset.add("date,who,v | 2020-01-02,a,2").json()["code"] == "ambiguous_ids"
    dataset.add("date,who,v | 2020-01-02,a,2", id_columns="who")
    assert dataset.values() == {"a": [1, 2]}


def test_later_transactions_are_added_up_with_zeros_between(dataset):
    options = {"frequency": "D", "duplicates": "sum", "gaps": "zero"}
    dataset.put("time,v | 2020-01-01 09:10,1 | 2020-01-01 11:00,2 | 2020-01-02 08:00,4", **options)
    dataset.add("time,v | 2020-01-05 10:00,5 | 2020-01-05 12:00,6")
    assert dataset.values() == {"v": [3, 4, 0, 0, 11]}


def test_one_days_transactions_do_not_replace_their_months_total(dataset):
    dataset.put(
        "date,v | 2020-01-07,1 | 2020-02-03,2 | 2020-02-04,3", frequency="M", duplicates="sum"
    )
    assert dataset.add("date,v | 2020-02-05,4").json()["code"] == "partial_period"
    dataset.add("date,v | 2020-02-03,2 | 2020-02-04,3 | 2020-02-05,4", duplicates="sum")
    dataset.add("date,v | 2020-03-09,7")
    assert dataset.values() == {"v": [1, 9, 7]}


def test_later_files_keep_the_dummies_and_extend_the_future(dataset):
    dataset.put("date,v,event | 2020-01-01,1, | 2020-01-02,2,fair", regressor_columns="event")
    dataset.add("date,v,event | 2020-01-03,3, | 2020-01-04,,fair")
    assert dataset.add("date,event | 2020-01-05,fair").status_code == 200
    series = dataset.series()["v"]
    assert (series["values"], series["regressors"]) == ([1, 2, 3], {"event=fair": [0, 1, 0]})
    assert series["future_regressors"] == {"event=fair": [1, 1]}


def test_a_later_file_without_time_needs_its_offset(dataset):
    dataset.put("v | 1 | 2")
    assert dataset.add("v | 3").json()["code"] == "offset_required"
    dataset.add("v | 3", offset=2)
    assert dataset.values() == {"v": [1, 2, 3]}


def test_a_file_is_forecast_into_a_table(client):
    reply = send(client, "/forecast/file?format=csv", AIRLINE, horizon=2, model="naive")
    table = pd.read_csv(io.BytesIO(reply.content))
    assert table[["id", "timestamp", "point"]].to_numpy().tolist() == [
        ["passengers", "1961-01-01", 432],
        ["passengers", "1961-02-01", 432],
    ]


def test_a_later_file_may_hold_a_few_of_a_days_periods(dataset):
    dataset.put("date,HH,v | " + " | ".join(f"2020-01-01,{n},{n}" for n in range(1, 49)))
    assert dataset.add("date,HH,v | 2020-01-02,2,50 | 2020-01-02,3,51").status_code == 200
    assert dataset.values() == {"v": [*range(1, 49), None, 50, 51]}


def test_later_steps_that_look_like_years_stay_steps(dataset):
    dataset.put("t,v | 1,1 | 2,2 | 3,3")
    assert dataset.add("t,v | 2001,4 | 2002,5", offset=3).status_code == 200
    assert dataset.values() == {"v": [1, 2, 3, 4, 5]}


def test_a_refused_file_can_be_previewed_and_its_bad_row_skipped(client):
    content = "Sales | date,v | 2020-01-01,1 | 2020-01-32,2 | 2020-01-03,3 | 2020-01-04,4"
    assert "`bad_dates=skip`" in send(client, "/read", content).json()["detail"]
    preview = send(client, "/preview", content).json()
    assert (preview["columns"], preview["header_row"]) == (["date", "v"], 2)
    assert preview["rows"][1] == {"row": 4, "cells": ["2020-01-32", "2"]}
    read = send(client, "/read", content, bad_dates="skip").json()
    assert read["series"][0]["values"] == [1, None, 3, 4]
    assert read["ids"] == [{"id": "v", "length": 4}]
    assert [row["row"] for row in read["reading"]["skipped_rows"]] == [1, 4]


def test_a_later_file_brings_the_attributes_of_a_new_series(dataset):
    dataset.put("day,sku,range,v | 2020-01-01,a,tea,1 | 2020-01-01,b,tea,2 | 2020-01-02,a,tea,3")
    dataset.add("day,sku,range,note,v | 2020-01-02,c,cocoa,new,4 | 2020-01-02,b,,late,5")
    assert {name: item["attributes"] for name, item in dataset.series().items()} == {
        "a": {"sku": "a", "range": "tea"},
        "b": {"sku": "b", "range": "tea"},
        "c": {"sku": "c", "range": "cocoa"},
    }


@pytest.mark.parametrize("time", ["", " 10:30"])
def test_a_late_transaction_does_not_replace_its_days_total(dataset, time):
    day = f"2020-01-01{time},100 | 2020-01-01{time},4"
    dataset.put(f"time,v | {day} | 2020-01-02{time},7", frequency="D", duplicates="sum")
    late = f"2020-01-01{time},5 | 2020-01-03{time},8"
    assert dataset.add(f"time,v | {late}").json()["code"] == "partial_period"
    assert dataset.values() == {"v": [104, 7]}
    dataset.add(f"time,v | {day} | {late}", duplicates="sum")
    assert dataset.values() == {"v": [109, 7, 8]}


def ones(first, last):
    return "date,v | " + " | ".join(f"{day:%F},1" for day in pd.date_range(first, last))


def test_an_unfinished_month_is_stored_once_a_file_holds_all_of_it(dataset):
    dataset.put(ones("2020-01-01", "2020-03-10"), frequency="MS", duplicates="sum")
    assert dataset.add(ones("2020-03-01", "2020-03-20")).json()["points_added"] == 0
    assert dataset.add(ones("2020-03-21", "2020-03-31")).json()["code"] == "partial_period"
    assert dataset.values() == {"v": [31, 29]}
    dataset.add(ones("2020-03-01", "2020-04-02"), duplicates="sum")
    assert dataset.add(ones("2020-04-03", "2020-04-30")).json()["code"] == "partial_period"
    dataset.add(ones("2020-04-01", "2020-04-30"))
    assert dataset.add(ones("2020-04-01", "2020-04-01")).json()["code"] == "partial_period"
    assert dataset.values() == {"v": [31, 29, 31, 30]}


def test_a_month_that_is_never_finished_is_a_gap_and_not_a_zero(dataset):
    dataset.put(ones("2020-01-01", "2020-03-10"), frequency="MS", duplicates="sum", gaps="zero")
    reply = dataset.add(ones("2020-05-01", "2020-05-31")).json()
    assert "2020-03-01 was unfinished" in reply["reading"]["repairs"][-1]["message"]
    assert dataset.values() == {"v": [31, 29, None, 0, 31]}


def test_a_later_week_is_whole_without_the_days_that_never_have_rows(dataset):
    days = " | ".join(f"{day:%F},1" for day in pd.bdate_range("2020-01-06", "2020-01-31"))
    dataset.put(f"date,v | {days}", frequency="W", duplicates="sum")
    dataset.add(ones("2020-02-03", "2020-02-07"))
    assert dataset.values() == {"v": [5] * 5}
