import pytest

from tests.api.stored import Stored, month, monthly, pages

HOSTILE = "a\"b'.c[0]"


def ids(stored, **query):
    found = pages(stored.client, f"{stored.model}/forecast", "results", limit=2, **query)
    return [result["id"] for page in found for result in page]


@pytest.fixture
def stored(each_client, name):
    """After a second run, in which a, b and c moved by +3, -30 and +5 a step."""
    stored = Stored(
        each_client,
        name,
        monthly([2, 1, 2], "a", attributes={"store": "1", HOSTILE: "x=y"}),
        monthly([90, 110, 100], "b", attributes={"store": "2"}),
        monthly([1, 1, 0], "c", attributes={"store": "1", "size": "big"}),
        monthly([None] * 4, "empty"),
        monthly([5, 7, 6], "late", attributes={"store": "3"}),
    )
    stored.define()
    for series_id, value in {"a": 5, "b": 70, "c": 5}.items():
        stored.add({"id": series_id, "start": month(3), "values": [value]})
    stored.last_run = stored.run("advance")
    return stored


def test_results_are_filtered_by_status_warning_and_attributes(stored):
    assert stored.last_run["warnings"]["stale"] == 1
    assert ids(stored, status="failed") == ["empty"]
    assert ids(stored, status="ok") == ["a", "b", "c", "late"]
    assert ids(stored, status="fallback,failed", run=1) == ["empty"]
    assert ids(stored, warning=["stale", "unknown"]) == ["late"]
    assert ids(stored, where=["store=1", "store=3"]) == ["a", "c", "late"]
    assert ids(stored, where=["store=1", "size="]) == ids(stored, where=f"{HOSTILE}=x=y") == ["a"]
    assert ids(stored, where="store=1", id=["c", "b", "a"]) == ["c", "a"]
    assert ids(stored, status="failed", id="a") == []
    assert stored.client.get(f"{stored.model}/forecast?where=store").status_code == 422


def test_the_largest_changes_come_first_in_pages_and_tables(stored):
    assert ids(stored, sort="change") == ["b", "c", "a", "empty", "late"]
    assert ids(stored, sort="relative_change", horizon=1)[:3] == ["c", "a", "b"]
    assert ids(stored, sort="change", where="store=1") == ["c", "a"]
    for query, expected in (({"where": "store=1"}, "cccaaa"), ({"status": "fallback"}, "")):
        query |= {"sort": "change", "format": "records"}
        rows = stored.client.get(f"{stored.model}/forecast", params=query).json()
        assert "".join(row["id"] for row in rows) == expected


def test_groups_are_filtered_too(client, name):
    stored = Stored(client, name, *(monthly([1, 3, 2], s, attributes={"store": s}) for s in "abc"))
    stored.define(groups={"store": ["store"]})
    assert ids(stored, group="store", where=["store=a", "store=c"], status="ok") == ["a", "c"]
    assert ids(stored, group="store", warning="stale") == []
