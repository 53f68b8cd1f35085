"""Sources, pulls and destinations, through one server with a connection of each kind."""

import json
import threading
import time
from datetime import date, timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.databases import BACKENDS, run_sql
from tests.fleets import eventually, every_item, finished_run, monthly_series, put_model
from tests.receivers import Receiver
from tests.servers import Server, free_port
from tests.sources import FileServer, Prometheus, whole_reply

PASSWORD = "hunter2-hunter2"
HOUR = int(time.time()) // 3600 * 3600
LABEL = "a'); DROP TABLE forecasts; --"
NAIVE = {"model": {"type": "naive"}, "horizon": 2}


@pytest.fixture(scope="module")
def world(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("connections")
    urls = {"sqlite": f"sqlite:///{folder}/theirs.db", "postgresql": postgres.create_database()}
    urls["reports"] = postgres.create_database()
    secret = {key: url.replace("forecastd@", f"forecastd:{PASSWORD}@") for key, url in urls.items()}
    secret["down"] = f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/shop"
    minutes = range(HOUR - 86_400, HOUR + 1, 300)
    samples = {f'load{{host="{LABEL}"}}': [(at, (at - HOUR) / 3600) for at in minutes]}
    with Prometheus(folder, samples) as prometheus, FileServer() as files:
        settings = {
            f"{role}__{key}": url
            for role in ("sources", "destinations")
            for key, url in secret.items()
        }
        settings["sources__files"] = f"http://me:{PASSWORD}@{files.address}/exports"
        settings["sources__metrics"] = f"prometheus+{prometheus.url}"
        settings["sources__federated"] = f"prometheus+{files.url}"
        settings["database_url"] = urls["own"] = postgres.create_database()
        with Server(folder, webhook_allow="127.0.0.1", log_level="debug", **settings) as server:
            yield SimpleNamespace(client=server.client, urls=urls, files=files.files)
    log = server.log.read_text()
    private = (PASSWORD, f":{postgres.port}", files.address, "theirs.db", "SELECT", "host=")
    lines = [json.loads(line) for line in log.splitlines()]
    told = json.dumps([{**line, "timestamp": "", "request_id": ""} for line in lines])
    assert [text for text in private if text in told] == []
    assert "pull_finished" in log


@pytest.fixture
def client(world):
    return world.client


class Sales:
    """A table of ten days' sales of two items, and the source that reads it."""

    def __init__(self, world, connection, name):
        self.url, self.table = world.urls[connection], f'"{name}"'
        query = f"SELECT day, sku, units FROM {self.table} WHERE day >= :since"
        self.source = {"connection": connection, "query": query}
        self.run("CREATE TABLE {} (day date, sku text, units numeric)")
        self.add(*[(day, sku, day) for day in range(1, 11) for sku in ("tea", "jam")])

    def run(self, statement):
        return run_sql(self.url, statement.format(self.table))

    def add(self, *rows):
        first = date(2023, 12, 31)
        rows = [f"('{first + timedelta(day)}', '{sku}', {units})" for day, sku, units in rows]
        self.run("INSERT INTO {} VALUES " + ", ".join(rows))


@pytest.fixture
def sales(world, name):
    return Sales(world, "postgresql", name)


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json()


def put_source(client, name, source, **parameters):
    return client.put(f"/v1/datasets/{name}/source", json=source, params=parameters)


def pull(client, name, **parameters):
    return ok(client.post(f"/v1/datasets/{name}/pulls", params=parameters))


def counts(pull):
    return pull["series_added"], pull["points_added"], pull["points_corrected"]


def stored(client, name):
    return {s["id"]: s["values"] for s in every_item(client, f"/v1/datasets/{name}/series")}


def publish(client, name, connection="reports", **fields):
    ok(client.put(f"/v1/models/{name}", json={"dataset": name, **NAIVE}))
    body = {"connection": connection, "table": f"{name}-out", **fields}
    ok(client.put(f"/v1/models/{name}/destination", json=body))


def test_connections_are_listed_by_name_and_kind_only(client):
    listed = ok(client.get("/v1/connections"))
    assert {"name": "metrics", "kind": "prometheus"} in listed["sources"]
    assert {"name": "files", "kind": "http"} in listed["sources"]
    assert listed["destinations"][0] == {"name": "down", "kind": "sql"}


@pytest.mark.parametrize("connection", BACKENDS)
def test_a_pull_takes_new_rows_and_corrections_since_the_lookback(world, client, name, connection):
    sales = Sales(world, connection, name)
    reply = put_source(client, name, sales.source)
    assert (reply.status_code, counts(ok(reply)["latest_pull"])) == (201, (2, 20, 0))
    sales.add((11, "tea", 11.5), (11, "pie", 1))
    sales.run("UPDATE {} SET units = 0 WHERE sku = 'jam' AND day IN ('2024-01-06', '2024-01-07')")
    second = pull(client, name)
    assert (second["since"], second["rows"], counts(second)) == (
        "2024-01-07T00:00:00",
        10,
        (1, 2, 1),
    )
    assert stored(client, name) == {
        "tea": [*range(1, 11), 11.5],
        "jam": [1, 2, 3, 4, 5, 6, 0, 8, 9, 10],
        "pie": [1],
    }
    assert counts(pull(client, name)) == (0, 0, 0)
    assert counts(pull(client, name, scope="all")) == (0, 0, 1)
    sales.run("DELETE FROM {} WHERE sku = 'jam'")
    pull(client, name, scope="replace")
    assert list(stored(client, name)) == ["tea", "pie"]
    sales.run("DELETE FROM {}")
    assert pull(client, name)["status"] == "succeeded"
    pulls = every_item(client, f"/v1/datasets/{name}/pulls", limit=4)
    assert [item["number"] for item in pulls] == [6, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("connection", BACKENDS)
@pytest.mark.parametrize("frequency", ["D", "W"])
def test_transactions_pulled_night_by_night_sum_as_if_pulled_at_once(
    world, client, name, connection, frequency
):
    url, zone = world.urls[connection], "America/Chicago"
    run_sql(url, f'CREATE TABLE "{name}" (sold_at timestamptz, units int)')
    query = f'SELECT sold_at, units FROM "{name}" WHERE sold_at >= :since'
    reading = {"frequency": frequency, "duplicates": "sum", "timezone": zone}
    source = {"connection": connection, "query": query, "reading": reading, "lookback": 1}
    for first, end in pairwise([0, *range(500, 1000, 85)]):
        hours = range(first, end, 5)
        times = [time.gmtime(1_709_000_000 + 3600 * hour) for hour in hours]
        rows = [time.strftime("('%Y-%m-%dT%H:%M:%SZ', 1%d)", moment) for moment in times]
        run_sql(url, f'INSERT INTO "{name}" VALUES ' + ", ".join(rows))
        ok(put_source(client, name, source))
    ok(put_source(client, f"{name}-whole", source))
    assert stored(client, name) == stored(client, f"{name}-whole")


def test_a_schedule_takes_new_rows_and_leaves_forecasts_in_another_database(
    world, client, name, sales
):
    ok(put_source(client, name, sales.source))
    publish(client, name, "sqlite")
    sales.add((11, "tea", 40), (11, "jam", 50))
    ok(client.put(f"/v1/models/{name}/schedule", json={"cron": "0 0 1 1 *"}))
    run_sql(world.urls["own"], "UPDATE schedules SET next_run_at = '2020-01-01'")
    eventually(lambda: client.get(f"/v1/models/{name}/runs/2").is_success)
    run = finished_run(client, name, 2)
    assert (run["trigger"], run["pull"]) == ("schedule", True)
    assert run["publication"] == {"status": "succeeded", "error": None, "rows": 4}
    columns = 'model, "group", run, id, timestamp, step, point'
    assert sorted(run_sql(world.urls["sqlite"], f'SELECT {columns} FROM "{name}-out"')) == [
        (name, "", 2, sku, f"2024-01-{11 + step}", step, units)
        for sku, units in [("jam", 50), ("tea", 40)]
        for step in (1, 2)
    ]
    latest = ok(client.get(f"/v1/datasets/{name}/source"))["latest_pull"]
    assert (latest["model"], latest["run"], counts(latest)) == (name, 2, (0, 2, 0))


def test_prometheus_labels_become_attributes_and_stay_text(world, client, name):
    query = f"load @ {HOUR} * 0 + (time() - {HOUR}) / 3600"
    source = {"connection": "metrics", "query": query, "step": "1h", "history": "12h"}
    assert counts(ok(put_source(client, name, source))["latest_pull"]) == (1, 13, 0)
    [series] = every_item(client, f"/v1/datasets/{name}/series")
    last = series["values"][-1]  # 0, unless the hour has just turned.
    assert series["values"] == [last - 12 + step for step in range(13)]
    assert (series["frequency"], series["attributes"]) == ("h", {"host": LABEL})
    mistaken = {"id": series["id"], "timestamps": series["timestamps"][-1:], "values": [-7]}
    ok(client.post(f"/v1/datasets/{name}/observations", json={"series": [mistaken]}))
    publish(client, name, keep="latest")
    for _ in range(2):
        ok(client.post(f"/v1/models/{name}/runs"))
    rows = run_sql(world.urls["reports"], f'SELECT run, host, point >= 0 FROM "{name}-out"')
    assert rows == [(3, LABEL, True)] * 2


def test_a_file_is_pulled_whole_and_all_or_nothing(world, client, name):
    file = b"date,a,b\n2024-01-01,1,5\n2024-02-01,2,6\n2024-03-01,3,7\n"
    world.files[f"/exports/{name}.csv"] = file
    ok(put_source(client, name, {"connection": "files", "path": f"{name}.csv"}))
    world.files[f"/exports/{name}.csv"] = file + b"2024-04-01,4,8\n2024-04-01,4,9\n"
    assert pull(client, name)["error"]["code"] == "duplicate_timestamp"
    world.files[f"/exports/{name}.csv"] = file + b"2024-04-01,4,8\n"
    assert counts(pull(client, name)) == (0, 2, 0)


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ({"connection": "nowhere", "query": "SELECT 1"}, "unknown_connection"),
        ({"connection": "down", "query": "SELECT 1"}, "connection_failed"),
        ({"connection": "postgresql", "query": "SELECT nothing"}, "connection_failed"),
        ({"connection": "postgresql", "query": "DROP TABLE a"}, "invalid_input"),
        ({"connection": "postgresql", "path": "a.csv"}, "invalid_input"),
        ({"connection": "files", "path": "../a.csv"}, "path_outside_base"),
        ({"connection": "metrics", "query": "load", "step": "soon"}, "invalid_input"),
        ({"connection": "metrics", "query": "load", "step": 1, "history": "9y"}, "limit_exceeded"),
    ],
)
def test_a_source_that_does_not_work_is_refused_and_leaves_the_old_one(
    client, name, sales, source, code
):
    ok(put_source(client, name, sales.source))
    reply = put_source(client, name, source)
    assert (reply.status_code, reply.json()["code"]) == (422, code)
    assert PASSWORD not in reply.text
    assert ok(client.get(f"/v1/datasets/{name}/source"))["query"] == sales.source["query"]


def test_a_pull_guards_against_typos_as_an_append_does(client, name, sales):
    ok(put_source(client, name, sales.source))
    sales.add((11, "Tea", 1), (400, "jam", 1))
    assert pull(client, name)["error"]["code"] == "distant_point"
    allowed = ok(put_source(client, name, sales.source | {"allow_gap": True}))["latest_pull"]
    assert (allowed["scope"], counts(allowed)) == ("recent", (1, 2, 0))
    assert [warning["code"] for warning in allowed["warnings"]] == ["similar_id"]


def test_a_source_warning_is_listed_with_its_pull(world, client, name):
    result = [{"metric": {"job": "a"}, "values": [[HOUR - 3600, "1"], [HOUR, "2"]]}]
    data = {"resultType": "matrix", "result": result}
    reply = {"status": "success", "data": data, "warnings": ["a store is down"]}
    world.files["/api/v1/query_range"] = json.dumps(reply).encode()
    source = ok(put_source(client, name, {"connection": "federated", "query": "up"}))
    assert source["latest_pull"]["warnings"] == [
        {"code": "source_warning", "message": "a store is down"}
    ]


def test_a_failed_pull_fails_the_run_and_leaves_the_last_forecast(client, name, sales):
    ok(put_source(client, name, sales.source))
    publish(client, name)
    sales.run("DROP TABLE {}")
    with Receiver() as receiver:
        ok(client.put(f"/v1/models/{name}/webhook", json={"url": receiver.url}))
        run = ok(client.post(f"/v1/models/{name}/runs"))
        message = json.loads(eventually(lambda: receiver.requests)[0].body)
    assert (run["status"], run["stage"], run["publication"]) == ("failed", "pull", None)
    assert "does not exist" in run["error"]["message"]
    assert (message["type"], message["data"]["error"]) == ("run.failed", run["error"])
    assert ok(client.get(f"/v1/datasets/{name}/pulls"))["items"][0]["error"] == run["error"]
    assert ok(client.get(f"/v1/models/{name}/forecast"))["run"] == 1
    assert ok(client.post(f"/v1/models/{name}/runs", json={"pull": False}))["error"] is None
    assert client.delete(f"/v1/datasets/{name}/source").status_code == 204
    assert ok(client.post(f"/v1/models/{name}/runs"))["pull"] is False
    for reply in (
        client.post(f"/v1/models/{name}/runs", json={"pull": True}),
        client.put(f"/v1/models/{name}/schedule", json={"cron": "0 0 * * *", "pull": True}),
        client.post(f"/v1/datasets/{name}/pulls"),
    ):
        assert reply.json()["code"] == "no_source"


def test_a_failed_publication_leaves_the_run_a_success_and_its_webhook_says_so(client, name):
    put_model(client, name, monthly_series(1))
    publish(client, name, "down")
    with Receiver() as receiver:
        ok(client.put(f"/v1/models/{name}/webhook", json={"url": receiver.url}))
        run = ok(client.post(f"/v1/models/{name}/runs"))
        message = json.loads(eventually(lambda: receiver.requests)[0].body)
    assert (run["status"], run["publication"]["status"]) == ("succeeded", "failed")
    assert "nothing listens" in run["publication"]["error"]["message"]
    assert (message["type"], message["data"]) == ("run.succeeded", run)
    assert 'transfers_total{kind="publication",status="failed"} 1' in client.get("/metrics").text


def test_the_published_table_is_the_forecast_table(world, client, name):
    series = monthly_series(3)
    for item, store in zip(series, "778", strict=True):
        item["attributes"] = {"store": store, "Model": "x"}
    put_model(client, name, series)
    publish(client, name)
    ok(client.post(f"/v1/models/{name}/runs"))
    records = ok(client.get(f"/v1/models/{name}/forecast?format=records"))
    rows = run_sql(world.urls["reports"], f'SELECT to_json(t) FROM "{name}-out" t')
    for (row,), record in zip(rows, records, strict=True):
        record["attribute_Model"] = record.pop("Model")
        times = {key: f"{record[key]}T00:00:00" for key in ("timestamp", "origin")}
        assert row == {"model": name, "group": "", **record, **times}


class SlowFile:
    """Each request for it waits until `release` is set, and gets what it held when it came."""

    def __init__(self, world, name):
        self.release, self.waiting, self.last = threading.Event(), 0, 3
        self.source = {"connection": "files", "path": name}
        self.release.set()
        world.files[f"/exports/{name}"] = self.reply

    def reply(self):
        body, release = b"date,a\n2024-01-01,1\n2024-01-02,%d\n" % self.last, self.release
        self.waiting += not release.is_set()
        release.wait()
        return [whole_reply(body)]

    def hold(self):
        self.release = threading.Event()
        return self.release


def test_groups_are_published_beside_their_series(world, client, name):
    put_model(client, name, monthly_series(3))
    publish(client, name)
    ok(client.put(f"/v1/models/{name}", json={"dataset": name, **NAIVE, "groups": {"all": []}}))
    sums = f'SELECT "group", count(*), sum(mean) FROM "{name}-out" GROUP BY 1 ORDER BY 1'
    series, total = run_sql(world.urls["reports"], sums)
    assert (series[:2], total) == (("", 6), ("all", 2, pytest.approx(series[2])))


def test_a_source_that_hangs_holds_up_no_other_model_and_its_run_can_be_cancelled(
    world, client, name, sales
):
    file, slow = SlowFile(world, name), f"{name}-slow"
    ok(put_source(client, slow, file.source))
    ok(client.put(f"/v1/models/{slow}", json={"dataset": slow, **NAIVE}))
    release = file.hold()
    ok(client.post(f"/v1/models/{slow}/runs?wait=0"))
    eventually(lambda: file.waiting)
    for _ in range(8):
        assert client.post(f"/v1/datasets/{slow}/pulls?wait=0").status_code == 202
    eventually(lambda: file.waiting == 8)
    ok(put_source(client, name, sales.source))
    publish(client, name)
    assert ok(client.post(f"/v1/models/{name}/runs"))["publication"]["status"] == "succeeded"
    ok(client.post(f"/v1/models/{slow}/runs/2/cancel"))
    eventually(lambda: file.waiting == 9)  # The run's slot went to the last pull.
    release.set()


def test_a_slow_pull_overwrites_neither_a_later_pull_nor_a_later_upload(world, client, name):
    def overtaken_by(action):
        release, before = file.hold(), file.waiting
        number = pull(client, name, wait=0)["number"]
        eventually(lambda: file.waiting > before)
        file.hold().set()
        action()
        release.set()
        path = f"/v1/datasets/{name}/pulls/{number}"
        eventually(lambda: client.get(path).json()["finished_at"])
        return client.get(path).json()

    def pull_newer():
        file.last = 4
        pull(client, name)

    file = SlowFile(world, name)
    ok(put_source(client, name, file.source))
    assert overtaken_by(pull_newer)["status"] == "succeeded"
    assert stored(client, name) == {"a": [1, 4]}
    upload = {"series": [{"id": "b", "values": [7]}]}
    late = overtaken_by(lambda: ok(client.put(f"/v1/datasets/{name}?replace=true", json=upload)))
    assert (late["error"]["code"], stored(client, name)) == ("dataset_changed", {"b": [7]})


def test_deleting_a_dataset_deletes_its_source_and_pulls(client, name, sales):
    ok(put_source(client, name, sales.source))
    client.delete(f"/v1/datasets/{name}").raise_for_status()
    assert client.get(f"/v1/datasets/{name}/pulls").status_code == 404
    reply = put_source(client, name, sales.source)
    assert (reply.status_code, reply.json()["latest_pull"]["number"]) == (201, 1)


def test_a_source_and_a_destination_can_be_sent_back_as_they_were_read(client, name, sales):
    ok(put_source(client, name, sales.source))
    publish(client, name)
    for path in (f"/v1/datasets/{name}/source", f"/v1/models/{name}/destination"):
        assert client.put(path, json=ok(client.get(path))).status_code == 200
    assert ok(client.get(f"/v1/datasets/{name}/source"))["latest_pull"]["scope"] == "recent"
