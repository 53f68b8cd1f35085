from concurrent.futures import ThreadPoolExecutor

import pytest

MONTHLY = {"id": "a", "values": [1, 2, 3], "start": "2024-01-01", "frequency": "MS"}


class Dataset:
    def __init__(self, client, name, *series):
        self.client, self.path = client, f"/v1/datasets/{name}"
        assert client.put(self.path, json={"series": series}).status_code == 201

    def add(self, *series):
        return self.client.post(f"{self.path}/observations", json={"series": series})

    def read(self, series_id="a"):
        return self.client.get(f"{self.path}/series", params={"id": series_id}).json()["items"][0]


def test_points_are_appended_corrected_and_put_before_the_start(client, name):
    dataset = Dataset(client, name, MONTHLY)
    timestamps = ["2024-05-01", "2024-02-01", "2023-12-01", "2024-01-01", "2024-03-01"]
    reply = dataset.add({"id": "a", "timestamps": timestamps, "values": [5, 20, 0, 1, None]}).json()
    assert (reply["points_added"], reply["points_corrected"], reply["series_added"]) == (2, 2, 0)
    assert dataset.read()["values"] == [0, 1, 20, None, None, 5]
    assert dataset.read()["timestamps"][0] == "2023-12-01"


def test_a_new_series_of_one_point_takes_the_frequency_of_its_dataset(client, name):
    dataset = Dataset(client, name, MONTHLY)
    reply = dataset.add({"id": "b", "timestamps": ["2024-04-01"], "values": [7]}).json()
    assert (reply["series_count"], reply["series_added"]) == (2, 1)
    dataset.add({"id": "b", "start": "2024-05-01", "values": [8, 9]})
    assert dataset.read("b")["timestamps"] == ["2024-04-01", "2024-05-01", "2024-06-01"]


def test_a_series_without_time_is_added_to_by_offset(client, name):
    dataset = Dataset(client, name, {"id": "a", "values": [1, 2, 3]})
    assert "offset of 3" in dataset.add({"id": "a", "values": [4]}).json()["detail"]
    dataset.add({"id": "a", "offset": 2, "values": [30, 4]}, {"id": "b", "values": [9]})
    assert (dataset.read()["values"], dataset.read("b")["values"]) == ([1, 2, 30, 4], [9])


def test_future_regressors_are_kept_by_timestamp_extended_and_corrected(client, name):
    columns = {"regressors": {"p": [1, 1, 1]}, "future_regressors": {"p": [4, 5, 6]}}
    dataset = Dataset(client, name, MONTHLY | columns)
    dataset.add({"id": "a", "start": "2024-04-01", "values": [4]})
    dataset.add({"id": "a", "start": "2024-06-01", "future_regressors": {"p": [60, 7]}})
    dataset.add({"id": "a", "future_regressors": {"p": [50]}})
    stored = dataset.read()
    assert (stored["values"], stored["regressors"]) == ([1, 2, 3, 4], {"p": [1, 1, 1, 4]})
    assert stored["future_regressors"] == {"p": [50, 60, 7]}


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
    dataset = Dataset(client, name, MONTHLY, MONTHLY | {"id": "b"})
    good = {"id": "a", "start": "2024-04-01", "values": [4]}
    reply = dataset.add(good, {"id": "b", "values": [4]} | bad)
    assert (reply.status_code, reply.json()["code"]) == (422, code)
    assert reply.json()["errors"][0]["location"] == "series.1"
    assert dataset.read()["values"] == [1, 2, 3]


def test_the_same_observations_again_change_nothing(client, name):
    dataset = Dataset(client, name, MONTHLY)
    first = dataset.add({"id": "a", "start": "2024-04-01", "values": [4]}).json()
    again = dataset.add({"id": "a", "start": "2024-04-01", "values": [4]}).json()
    assert again == first | {"points_added": 0}


def test_an_upload_is_compared_with_the_dataset_as_observations_left_it(client, name):
    dataset = Dataset(client, name, MONTHLY)
    dataset.add({"id": "a", "start": "2024-04-01", "values": [4]})
    assert client.put(dataset.path, json={"series": [MONTHLY]}).status_code == 409
    longer = MONTHLY | {"values": [1, 2, 3, 4]}
    assert client.put(dataset.path, json={"series": [longer]}).status_code == 200


def test_concurrent_appends_lose_no_point_and_no_series(each_client, name):
    dataset = Dataset(each_client, name, {"id": "a", "values": [0]})

    def append(i):
        return dataset.add({"id": "a", "offset": i, "values": [i]}, {"id": f"s{i}", "values": [i]})

    with ThreadPoolExecutor(8) as pool:
        assert {reply.status_code for reply in pool.map(append, range(1, 33))} == {200}
    assert dataset.read()["values"] == list(range(33))
    assert len(each_client.get(f"{dataset.path}/ids").json()["items"]) == 33
