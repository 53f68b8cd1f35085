from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.stored import Stored, month, monthly, pages
from tests.servers import Server


def test_a_dataset_is_created_repeated_replaced_and_deleted(each_client, name):
    path, first, second = f"/v1/datasets/{name}", monthly([1, 2]), monthly([1, 3])

    def put(series, **query):
        return each_client.put(path, params=query, json={"series": [series]})

    created = put(first)
    assert (created.status_code, created.json()["series_count"]) == (201, 1)
    by_timestamps = {"id": "a", "values": [2, 1], "timestamps": [month(1), month(0)]}
    assert (put(by_timestamps).status_code, put(first).json()) == (200, created.json())
    assert (put(second).status_code, put(second).json()["code"]) == (409, "dataset_exists")
    assert put(second, replace=True).status_code == 200
    assert each_client.get(f"{path}/series").json()["items"][0]["values"] == [1, 3]
    assert each_client.get(path).json()["created_at"] == created.json()["created_at"]
    assert [each_client.delete(path).status_code for _ in range(2)] == [204, 404]
    assert each_client.get(path).status_code == 404


def test_a_series_comes_back_as_it_was_given(each_client, name):
    series = {
        "id": "Köln/50% '; --",
        "values": [1.5, None, 1e-300],
        "timestamps": [
            f"2024-10-27T{t}" for t in ("02:00:00+02:00", "02:00:00+01:00", "03:00:00+01:00")
        ],
        "frequency": "h",
        "timezone": "Europe/Berlin",
        "regressors": {"p": [1, None, 3], "q": [4, 5, 6]},
        "future_regressors": {"p": [7, 8], "q": [9, None]},
        "attributes": {},
    }
    stored = Stored(each_client, name, series)
    assert stored.read(series["id"]) == series
    again = each_client.put(stored.dataset, json={"series": [stored.read(series["id"])]})
    assert again.status_code == 200


def test_series_and_their_ids_are_paged_and_searched(each_client, name):
    ids = ["b", "A_1", "ab1", "50%", "c"]
    stored = Stored(each_client, name, *(monthly([1, 2], series_id) for series_id in ids))

    def listed(part, **query):
        found = pages(each_client, f"{stored.dataset}/{part}", limit=2, **query)
        return [[item["id"] for item in page] for page in found]

    assert listed("series") == listed("ids") == [ids[:2], ids[2:4], ids[4:]]
    assert listed("series", id=["c", "b", "c", "50%"]) == [["c", "b"], ["50%"]]
    assert [listed("ids", search=text) for text in ("a", "a_", "%", "z")] == [
        [["A_1", "ab1"]],
        [["A_1"]],
        [["50%"]],
        [[]],
    ]
    assert listed("series", cursor=99) == [[]]
    assert each_client.get(f"{stored.dataset}/series?id=z").status_code == 404
    assert each_client.get(f"{stored.dataset}/series?limit=1001").status_code == 422


def test_a_search_ignores_the_case_of_any_letter(each_client, name):
    ids = ["KÖLN (1)", "köln (1)", "köln 1", "Straße\\", "Ωμέγα"]
    stored = Stored(each_client, name, *(monthly([1], series_id) for series_id in ids))
    for text, expected in {"öln (1": ids[:2], "ßE\\": ids[3:4], "ωΜΈ": ids[4:]}.items():
        (found,) = pages(each_client, f"{stored.dataset}/ids", search=text)
        assert [item["id"] for item in found] == expected


def test_an_id_comes_back_whatever_it_holds(each_client, name):
    ids = ["", "\\N", "\\.", "a\tb\r\nc", "😀" * 500]
    stored = Stored(each_client, name, *(monthly([1], series_id) for series_id in ids))
    assert [stored.read(series_id)["id"] for series_id in ids] == ids


@pytest.mark.parametrize("resource", ["datasets", "models"])
def test_lists_are_paged_by_name(each_client, name, resource):
    names = [f"{name}{letter}" for letter in "abc"]
    for each in reversed(names):
        Stored(each_client, each, monthly([1, 2])).define()
    first = each_client.get(f"/v1/{resource}", params={"cursor": name, "limit": 2}).json()
    second = each_client.get(f"/v1/{resource}", params={"cursor": first["next"], "limit": 1}).json()
    assert [item["name"] for item in first["items"] + second["items"]] == names


def test_a_bad_series_is_named_and_nothing_is_stored(client, name):
    series = [monthly([1]), monthly([1], "b", regressors={"p": [1, 2]})]
    reply = client.put(f"/v1/datasets/{name}", json={"series": series})
    assert (reply.status_code, reply.json()["errors"][0]["location"]) == (422, "series.1")
    assert client.get(f"/v1/datasets/{name}").status_code == 404


@pytest.mark.parametrize(
    ("is_same", "replace", "others"), [(True, False, 200), (False, False, 409), (False, True, 200)]
)
def test_of_concurrent_uploads_to_one_name_one_creates_it(
    each_client, name, is_same, replace, others
):
    def put(i):
        body = {"series": [monthly([0 if is_same else i], key) for key in "abc"]}
        return each_client.put(f"/v1/datasets/{name}", params={"replace": replace}, json=body)

    with ThreadPoolExecutor(8) as pool:
        statuses = [reply.status_code for reply in pool.map(put, range(8))]
    assert sorted(statuses) == sorted([201] + [others] * 7)
    items = each_client.get(f"/v1/datasets/{name}/series").json()["items"]
    assert [item["values"] for item in items] == [items[0]["values"]] * 3


def test_the_limits_hold_for_uploads_observations_and_pages(tmp_path):
    limits = {"max_series_per_dataset": 3, "max_points": 100, "max_unpacked_bytes": 1_000}
    sparse = [
        {"id": key, "timestamps": [month(0), month(90)], "frequency": "MS", "values": [1, 2]}
        for key in "ab"
    ]
    with Server(tmp_path, max_reply_numbers=5, **limits) as server:
        stored = Stored(server.client, "d", monthly([1, 2, 3]), monthly([1, 2, 3], "b"))
        refusals = [
            (stored.add(monthly([1], "c"), monthly([1], "d")), "MAX_SERIES_PER_DATASET"),
            (stored.add(monthly([1], start=month(100))), "MAX_POINTS"),
            (stored.add(monthly([1], start=month(-98))), "MAX_POINTS"),
            (stored.add(*sparse), "MAX_UNPACKED_BYTES"),
            (server.client.put("/v1/datasets/e", json={"series": sparse}), "MAX_UNPACKED_BYTES"),
        ]
        for reply, setting in refusals:
            assert (reply.status_code, setting in reply.json()["detail"]) == (422, True)
        found = pages(server.client, f"{stored.dataset}/series")
        assert [[item["values"] for item in page] for page in found] == [[[1, 2, 3]]] * 2


@pytest.mark.parametrize("count", [3, 30])
def test_short_and_long_columns_are_read_and_refused_alike(client, name, count):
    column, times = [1, 2.5, None] * (count // 3), [month(i) for i in range(count)]
    series = {"id": "a", "values": column, "timestamps": times, "regressors": {"values": column}}
    stored = Stored(client, name, series, series | {"id": "b", "timestamps": times[::-1]})
    assert stored.read().items() >= series.items()
    assert stored.read("b")["regressors"]["values"] == column[::-1]
    for fault, location in [
        ({"values": [*column[1:], "n/a"]}, f"values.{count - 1}"),
        ({"values": [[1]] * count}, "values.0"),
        ({"values": [10**400] * count}, "values.0"),
        ({"regressors": {"p": [{}] * count}}, "regressors.p.0"),
        ({"regressors": {"p": "1" * count}}, "regressors.p"),
        ({"timestamps": [[]] * count}, "timestamps.0"),
    ]:
        (error,) = stored.add(series | fault).json()["errors"]
        assert error["location"] == f"series.0.{location}"
