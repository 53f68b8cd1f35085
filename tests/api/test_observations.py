from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.stored import Stored

MONTHLY = {"id": "a", "values": [1, 2, 3], "start": "2024-01-01", "frequency": "MS"}


def test_points_are_appended_corrected_and_put_before_the_start(client, name):
    stored = Stored(client, name, MONTHLY)
    timestamps = ["2024-05-01", "2024-02-01", "2023-12-01", "2024-01-01", "2024-03-01"]
    reply = stored.add({"id": "a", "timestamps": timestamps, "values": [5, 20, 0, 1, None]}).json()
    assert (reply["points_added"], reply["points_corrected"], reply["series_added"]) == (2, 2, 0)
    assert stored.read()["values"] == [0, 1, 20, None, None, 5]
    assert stored.read()["timestamps"][0] == "2023-12-01"


def test_a_new_series_of_one_point_takes_the_frequency_of_its_dataset(client, name):
    stored = Stored(client, name, MONTHLY)
    reply = stored.add({"id": "b", "timestamps": ["2024-04-01"], "values": [7]}).json()
    assert (reply["series_count"], reply["series_added"]) == (2, 1)
    stored.add({"id": "b", "start": "2024-05-01", "values": [8, 9]})
    assert stored.read("b")["timestamps"] == ["2024-04-01", "2024-05-01", "2024-06-01"]


def test_a_series_without_time_is_added_to_by_offset(client, name):
    stored = Stored(client, name, {"id": "a", "values": [1, 2, 3]})
    assert "offset of 3" in stored.add({"id": "a", "values": [4]}).json()["detail"]
    stored.add({"id": "a", "offset": 2, "values": [30, 4]}, {"id": "b", "values": [9]})
    assert (stored.read()["values"], stored.read("b")["values"]) == ([1, 2, 30, 4], [9])


def test_future_regressors_are_kept_by_timestamp_extended_and_corrected(client, name):
    columns = {"regressors": {"p": [1, 1, 1]}, "future_regressors": {"p": [4, 5, 6]}}
    stored = Stored(client, name, MONTHLY | columns)
    stored.add({"id": "a", "start": "2024-04-01", "values": [4]})
    stored.add({"id": "a", "start": "2024-06-01", "future_regressors": {"p": [60, 7]}})
    stored.add({"id": "a", "future_regressors": {"p": [50]}})
    series = stored.read()
    assert (series["values"], series["regressors"]) == ([1, 2, 3, 4], {"p": [1, 1, 1, 4]})
    assert series["future_regressors"] == {"p": [50, 60, 7]}


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        ({"timestamps": ["2024-03-15"]}, "irregular_timestamps"),
        ({"timestamps": ["2024-04-01"] * 2, "values": [1, 2]}, "duplicate_timestamp"),
        ({"timestamps": ["April"]}, "invalid_timestamp"),
        ({"start": "2024-04-01", "frequency": "D"}, "frequency_mismatch"),
        ({"start": "2024-04-01", "regressors": {"p": [1]}}, "unknown_regressors"),
        ({"start": "2024-04-01", "values": [1e200]}, "invalid_value"),
        ({"offset": 3}, "timestamps_required"),
        ({"id": "new", "offset": 2_000_000_000}, "limit_exceeded"),
        ({"id": "new", "values": []}, "no_values"),
    ],
)
def test_one_bad_series_refuses_all_of_them(client, name, bad, code):
    stored = Stored(client, name, MONTHLY, MONTHLY | {"id": "b"})
    good = {"id": "a", "start": "2024-04-01", "values": [4]}
    reply = stored.add(good, {"id": "b", "values": [4]} | bad)
    assert (reply.status_code, reply.json()["code"]) == (422, code)
    assert reply.json()["errors"][0]["location"] == "series.1"
    assert stored.read()["values"] == [1, 2, 3]


def test_the_same_observations_again_change_nothing(client, name):
    stored = Stored(client, name, MONTHLY)
    first = stored.add({"id": "a", "start": "2024-04-01", "values": [4]}).json()
    again = stored.add({"id": "a", "start": "2024-04-01", "values": [4]}).json()
    assert again == first | {"points_added": 0}


def test_an_upload_is_compared_with_the_dataset_as_observations_left_it(client, name):
    stored = Stored(client, name, MONTHLY)
    stored.add({"id": "a", "start": "2024-04-01", "values": [4]})
    assert client.put(stored.dataset, json={"series": [MONTHLY]}).status_code == 409
    longer = MONTHLY | {"values": [1, 2, 3, 4]}
    assert client.put(stored.dataset, json={"series": [longer]}).status_code == 200


def test_concurrent_appends_lose_no_point_and_no_series(each_client, name):
    stored = Stored(each_client, name, {"id": "a", "values": [0]})

    def append(i):
        return stored.add({"id": "a", "offset": i, "values": [i]}, {"id": f"s{i}", "values": [i]})

    with ThreadPoolExecutor(8) as pool:
        assert {reply.status_code for reply in pool.map(append, range(1, 33))} == {200}
    assert stored.read()["values"] == list(range(33))
    assert len(each_client.get(f"{stored.dataset}/ids").json()["items"]) == 33


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        (  # The clocks go forward, and the new point comes in UTC.
            {"start": "2024-03-31T01:00", "frequency": "h", "timezone": "Europe/Berlin"},
            {"start": "2024-03-31T01:00:00Z"},
            "2024-03-31T03:00:00+02:00",
        ),
        (
            {"start": "2024-01-01T09:00", "frequency": "h", "timezone": "Europe/Berlin"},
            {"start": "2024-01-01T09:00", "timezone": "Europe/London"},
            "2024-01-01T10:00:00+01:00",
        ),
        (  # Midnight stays midnight when only the offset is known.
            {"start": "2024-03-31T00:00+01:00", "frequency": "D"},
            {"start": "2024-04-01T00:00+02:00"},
            "2024-04-01",
        ),
        ({"start": "2024-01-05", "frequency": "B"}, {"start": "2024-01-08"}, "2024-01-08"),
        ({"start": "2024-01-31", "frequency": "ME"}, {"start": "2024-02"}, "2024-02-29"),
    ],
)
def test_the_next_point_is_found_across_zones_and_calendars(client, name, first, then, expected):
    stored = Stored(client, name, {"id": "a", "values": [1]} | first)
    assert stored.add({"id": "a", "values": [2]} | then).status_code == 200
    assert (stored.read()["values"], stored.read()["timestamps"][1]) == ([1, 2], expected)
