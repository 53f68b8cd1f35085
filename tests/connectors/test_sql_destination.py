from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from app.connectors import sql_destination
from app.connectors.sql_destination import write_run
from app.errors import ConnectionFailed
from app.outbound.deadline import Deadline
from tests.databases import run_sql


def batch(model="m", run=1, ids=("a", "b"), timestamp="2024-01-01", **others):
    same = {"model": model, "run": run, "timestamp": timestamp, "point": 0.1 + 0.2, **others}
    return pa.table({"id": ids, **{name: [cell] * len(ids) for name, cell in same.items()}})


def write(url, model="m", run=1, keep="all", table="forecasts", batches=None):
    batches = batches or [batch(model, run)]
    return write_run(url, table, batches, model=model, run=run, keep=keep, deadline=Deadline(60))


def counts(url):
    return run_sql(url, "SELECT model, run, count(*) FROM forecasts GROUP BY 1, 2 ORDER BY 1, 2")


def test_a_repeat_writes_nothing_twice_and_latest_replaces_only_its_models_rows(url):
    for model, run in [("m", 1), ("m", 2), ("m", 2), ("other", 1)]:
        assert write(url, model, run) == 2
    assert counts(url) == [("m", 1, 2), ("m", 2, 2), ("other", 1, 2)]
    write(url, "m", 3, "latest")
    assert counts(url) == [("m", 3, 2), ("other", 1, 2)]


def test_writers_at_once_create_the_table_once_and_leave_each_run_once(url):
    with ThreadPoolExecutor(6) as writers:
        list(writers.map(lambda model: write(url, model), "aaabbb"))
    assert counts(url) == [("a", 1, 2), ("b", 1, 2)]


def test_a_reader_never_sees_half_a_run_and_a_failure_leaves_the_last(url):
    def failing():
        yield batch(run=2)
        assert counts(url) == [("m", 1, 2)]
        raise OSError

    write(url)
    with pytest.raises(OSError):  # noqa: PT011
        write(url, run=2, keep="latest", batches=failing())
    assert counts(url) == [("m", 1, 2)]


@pytest.mark.parametrize("name", ['x"; DROP TABLE forecasts; --', "100% :a ? %s a.B", "é" * 31])
def test_names_and_ids_that_hold_sql_stay_text(url, name):
    write(url)
    ids = [name, "'); DROP TABLE forecasts; --", "", "a\n\\.\nb", "\\N", '"', None] * 100
    for _ in range(2):
        write(url, table=name, batches=[batch(ids=ids, **{name: name})])
    identifier = '"{}"'.format(name.replace('"', '""'))
    rows = run_sql(url, f"SELECT id, {identifier}, point FROM {identifier}")
    assert rows == [(text, name, 0.1 + 0.2) for text in ids]
    assert counts(url) == [("m", 1, 2)]


@pytest.mark.parametrize("is_generic", [False, True], ids=["own writer", "any database's writer"])
def test_nulls_and_whole_numbers_keep_their_type(url, monkeypatch, is_generic):
    if is_generic:
        monkeypatch.setattr(sql_destination, "_WRITERS", {})
    cells = {"step": [1, None, 3], "mean": [None, 0.5, 2.0], "error": [None, "No.", None]}
    rows = batch(ids=["a", "b", "c"]).drop_columns("timestamp")
    rows = pa.table(rows.to_pydict() | cells)
    write(url, batches=[rows[:0], rows[:1], rows[1:]])
    assert repr(run_sql(url, "SELECT step, mean, error FROM forecasts")) == repr(
        list(zip(*cells.values(), strict=True))
    )


def test_a_table_with_other_columns_is_refused_and_left_alone(url):
    run_sql(url, "CREATE TABLE forecasts (model text, run int, note text)")
    run_sql(url, "INSERT INTO forecasts VALUES ('m', 1, 'mine')")
    with pytest.raises(ConnectionFailed, match=r"lacks 'id', .* also has 'note'"):
        write(url, keep="latest")
    assert run_sql(url, "SELECT * FROM forecasts") == [("m", 1, "mine")]


def test_postgres_gets_timestamps_with_a_zone_if_they_have_one(postgres):
    url = postgres.create_database()
    write(url, table="days")
    write(url, table="hours", batches=[batch(timestamp="2024-01-01T10:00:00+02:00")])
    assert run_sql(url, "SELECT DISTINCT days.timestamp, hours.timestamp FROM days, hours") == [
        (datetime(2024, 1, 1), datetime(2024, 1, 1, 8, tzinfo=UTC))
    ]
