import pytest

from tests.api.stored import Stored, month, monthly, pages, wave

REGRESSION = {"type": "sarimax", "order": [0, 0, 0], "trend": "c"}


def delete(stored, *ids, **bounds):
    query = {"id": ids} | {key.strip("_"): bound for key, bound in bounds.items()}
    return stored.client.delete(f"{stored.dataset}/series", params=query)


def patch(stored, *ids, **change):
    return stored.client.patch(f"{stored.dataset}/series", params={"id": ids}, json=change)


def observe(stored, *series, **query):
    return stored.client.post(
        f"{stored.dataset}/observations", params=query, json={"series": series}
    )


def forecast_ids(stored, **query):
    return [result["id"] for result in stored.results(**query)]


def test_a_mistyped_year_is_refused_and_can_be_undone_if_it_was_let_in(each_client, name):
    stored = Stored(each_client, name, monthly(wave(36)), monthly(wave(36), "b"))
    stored.define()
    typo = {"id": "a", "start": "2042-01-01", "values": [7]}
    refused = observe(stored, {"id": "b", "start": month(36), "values": [1]}, typo).json()
    assert (refused["code"], refused["errors"][0]["location"]) == ("distant_point", "series.1")
    assert "2042-01-01" in refused["detail"]
    assert "allow_gap" in refused["detail"]
    assert len(stored.read("b")["values"]) == 36

    assert observe(stored, typo, allow_gap=True).status_code == 200
    assert stored.refreshed()["forecast"]["timestamps"][0] == "2042-02-01"
    assert delete(stored, "a", from_="2042").json()["points_removed"] == 1
    assert stored.read()["values"] == wave(36)
    mended = stored.refreshed()
    assert mended["forecast"] == stored.results(run=1)[0]["forecast"]
    assert mended["refresh"]["new_points"] == 0
    assert stored.results(run=2, horizon=1)[0]["forecast"]["point"] == [7]


def test_a_dry_run_gives_the_reply_of_the_real_call_and_stores_nothing(each_client, name):
    stored = Stored(each_client, name, monthly([1, 2], "north"))
    before = each_client.get(stored.dataset).json()
    points = [
        {"id": "north", "start": month(1), "values": [5, 6]},
        {"id": " North", "start": month(2), "values": [6]},
    ]
    dry = observe(stored, *points, dry_run=True).json()
    assert (each_client.get(stored.dataset).json(), stored.read("north")["values"]) == (
        before,
        [1, 2],
    )
    assert (dry["series_added"], dry["points_added"], dry["points_corrected"]) == (1, 2, 1)
    (warning,) = dry["warnings"]
    assert warning["code"] == "similar_id"
    assert "' North' differs from 'north'" in warning["message"]
    real = observe(stored, *points).json()
    assert real | {"dry_run": True, "updated_at": before["updated_at"]} == dry


def test_deleted_series_leave_the_dataset_but_not_the_kept_runs(each_client, name):
    stored = Stored(each_client, name, *(monthly([i, i + 1], f"s{i}") for i in range(5)))
    stored.define()
    assert delete(stored).status_code == 422
    assert delete(stored, "s0", "unknown").status_code == 404
    assert delete(stored, *(f"s{i}" for i in range(5))).json()["code"] == "last_series"
    reply = delete(stored, "s0", "s2").json()
    assert (reply["series_count"], reply["series_removed"], reply["points_removed"]) == (3, 2, 4)
    stored.write(0, [50], "s0")
    stored.write(2, [9], "s4")
    listed = pages(each_client, f"{stored.dataset}/series", limit=2)
    assert [[item["id"] for item in page] for page in listed] == [["s1", "s3"], ["s4", "s0"]]
    assert stored.accuracy()["overall"]["count"] == 1
    assert stored.run()["actions"]["select"] == 1
    assert forecast_ids(stored) == ["s1", "s3", "s4", "s0"]
    assert stored.results(run=1, id="s0", horizon=1)[0]["forecast"]["point"] == [1]


def test_inner_points_become_gaps_and_outer_ones_shorten_the_series(each_client, name):
    stored = Stored(each_client, name, monthly([1, 2, 3, 4, 5, 6]))
    assert delete(stored, "a", from_=month(1), to=month(2)).json()["points_removed"] == 2
    assert stored.read()["values"] == [1, None, None, 4, 5, 6]
    delete(stored, "a", to=month(0))
    assert (stored.read()["values"], stored.read()["timestamps"][0]) == ([4, 5, 6], month(3))
    assert delete(stored, "a", from_="2000").json()["code"] == "no_values"
    assert delete(stored, "a", from_="soon").json()["code"] == "invalid_timestamp"
    assert delete(stored, "a", from_=month(5), to=month(3)).json()["points_removed"] == 0


def test_forecasts_are_still_scored_once_old_history_is_removed(client, name):
    stored = Stored(client, name, monthly([1, 2, 3, 4]))
    stored.define()
    stored.write(4, [7])
    delete(stored, "a", to=month(1))
    assert stored.accuracy()["overall"]["mae"] == 3


def test_a_renamed_series_keeps_its_model_and_old_runs_keep_its_old_id(each_client, name):
    first = monthly(wave(30), attributes={"store": "7", "size": "s"})
    stored = Stored(each_client, name, first, monthly([1, 2], "b"))
    stored.define()
    assert patch(stored, "a", id="b").json()["code"] == "series_exists"
    assert patch(stored, "a", "b", id="c").status_code == 422
    reply = patch(stored, "a", id="c", attributes={"size": None, "kind": "tea"})
    attributes = {"store": "7", "kind": "tea"}
    assert reply.json()["items"] == [
        {"id": "c", "length": 30, "attributes": attributes, "ended": False}
    ]
    result = stored.refreshed()
    assert (result["id"], result["attributes"]) == ("c", attributes)
    assert result["refresh"]["action"] == "advance"
    old = stored.results(run=1, id="a", horizon=1)[0]
    assert (old["id"], old["attributes"]) == ("a", first["attributes"])


def test_an_ended_series_keeps_its_history_and_gets_no_forecast(each_client, name):
    stored = Stored(each_client, name, monthly([1, 2]), monthly([3, 4], "b"))
    stored.define()
    patch(stored, "a", ended=True)
    assert stored.run()["progress"] == {"done": 1, "total": 1}
    assert (forecast_ids(stored), forecast_ids(stored, run=1)) == (["b"], ["a", "b"])
    assert each_client.get(f"{stored.model}/forecast", params={"id": "a"}).status_code == 404
    assert (stored.read()["values"], stored.read()["ended"]) == ([1, 2], True)
    assert each_client.put(
        stored.dataset, json={"series": [stored.read(), stored.read("b")]}
    ).is_success
    late = observe(stored, {"id": "a", "start": month(2), "values": [8]}).json()
    assert [warning["code"] for warning in late["warnings"]] == ["series_ended"]
    patch(stored, "a", ended=False)
    assert stored.refreshed()["forecast"]["point"] == [8, 8, 8]


def test_an_ended_series_still_counts_in_the_history_of_its_groups(client, name):
    stored = Stored(client, name, monthly([1, 2], ended=True), monthly([10, 20, 30], "b"))
    stored.define(groups={"all": []})
    (total,) = stored.results(group="all", history=3)
    assert total["history"]["values"] == [11, 22, 30]
    assert total["forecast"]["mean"] == pytest.approx(stored.results()[0]["forecast"]["mean"])


def test_a_regressor_is_added_with_its_history_and_the_model_then_uses_it(client, name):
    promotion = [float(step % 5 == 0) for step in range(30)]
    stored = Stored(
        client, name, monthly([10 + 7 * p + step % 2 / 100 for step, p in enumerate(promotion)])
    )
    stored.define(REGRESSION)
    client.put(
        f"/v1/models/{name}-naive", json={"dataset": name, "model": {"type": "naive"}, "horizon": 1}
    )
    too_short = {"id": "a", "start": month(25), "regressors": {"promotion": promotion[25:]}}
    assert observe(stored, too_short).json()["code"] == "unknown_regressors"
    whole = {"regressors": {"promotion": promotion}, "future_regressors": {"promotion": [1, 0, 0]}}
    reply = observe(stored, {"id": "a", "start": month(0)} | whole).json()
    assert [warning["code"] for warning in reply["warnings"]] == ["regressors_not_supported"]
    assert stored.refreshed()["forecast"]["point"] == pytest.approx([17, 10, 10], abs=0.05)
    assert "future_regressors" not in stored.results(run=1, horizon=1)[0]


def test_a_spec_with_which_every_series_would_fail_is_refused(client, name):
    stored = Stored(client, name, monthly([1, 2, 3], regressors={"price": [1, 1, 2]}))
    refused = stored.define("ets")
    assert (refused.status_code, refused.json()["code"]) == (422, "regressors_not_supported")
    assert client.get(stored.model).status_code == 404


def test_a_model_and_its_schedule_can_be_sent_back_as_they_were_read(client, name):
    stored = Stored(client, name, monthly(wave(30)))
    stored.define(REGRESSION)
    client.put(f"{stored.model}/schedule", json={"cron": "0 0 1 1 *", "paused": True})
    for path in (stored.model, f"{stored.model}/schedule"):
        read = client.get(path).json()
        assert client.put(path, json=read).json() == read
    longer = client.put(stored.model, json=client.get(stored.model).json() | {"horizon": 5})
    assert (longer.status_code, len(stored.results()[0]["forecast"]["point"])) == (201, 5)


def test_the_stored_data_is_a_table_that_can_be_read_again(each_client, name):
    priced = {"regressors": {"price": [1, 2, 3]}, "future_regressors": {"price": [4]}}
    series = [monthly([5, None, 7], s, attributes={"value": f"={s}"}, **priced) for s in "ab"]
    stored = Stored(each_client, name, *series)
    path = f"{stored.dataset}/series"
    lines = each_client.get(path, params={"format": "csv", "id": "b"}).text.splitlines()
    assert lines[0] == "id,timestamp,value,price,attribute_value"
    assert lines[2:] == [
        f'"b","{month(i)}",{v},{i + 1},"\'=b"' for i, v in ((1, ""), (2, 7), (3, ""))
    ]
    for kind in ("parquet", "xlsx"):
        file = {"file": each_client.get(path, params={"format": kind}).content}
        options = {"id_columns": "id", "regressor_columns": "price", "attribute_columns": "none"}
        again = each_client.post("/v1/read", files=file, data=options).json()["series"]
        for read, series_id in zip(again, "ab", strict=True):
            assert read | {"attributes": {}} == stored.read(series_id) | {"attributes": {}}
    assert each_client.get(path, params={"format": "csv", "id": "c"}).status_code == 404
    stored.replace({"id": "a", "values": [3]})
    rows = each_client.get(path, params={"format": "records"}).json()
    assert rows == [{"id": "a", "position": 0, "value": 3}]
