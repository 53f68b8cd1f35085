"""`kill -9` during pulls and publications. CRASH_TEST_KILLS sets how often."""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.databases import run_sql
from tests.fleets import eventually, every_item, finished_run, run_of
from tests.servers import Server

KILLS = int(os.environ.get("CRASH_TEST_KILLS", "2"))
SERIES, HORIZON, FIRST_DAYS = 300, 100, 10
RUNS = (
    "SELECT run, count(*), count(DISTINCT id || '/' || step), max(point) FROM forecasts GROUP BY 1"
)


def test_kills_lose_no_row_write_none_twice_and_never_show_half_a_run(
    tmp_path, postgres, database_settings
):
    """The destination is of the same kind as the service's own database."""
    shop, draw, is_over = postgres.create_database(), random.Random(1), threading.Event()
    reports = postgres.create_database() if database_settings else f"sqlite:///{tmp_path}/out.db"

    def sell(first_day, last_day):
        """Each item sells as many units as the day's number, which a naive forecast repeats."""
        run_sql(
            shop,
            "CREATE TABLE IF NOT EXISTS sales (day date, sku text, units int)",
            "INSERT INTO sales SELECT date '2024-01-01' + day, 'sku-' || item, day FROM "
            f"generate_series({first_day}, {last_day}) day, generate_series(1, {SERIES}) item",
        )

    def watch_the_table():
        sizes = set()
        while not is_over.wait(0.1):
            sizes |= {
                row[1] for row in run_sql(reports, "SELECT run, count(*) FROM forecasts GROUP BY 1")
            }
        return sizes

    def kill_during(stage, number):
        """Whether the run was still in that stage just before the kill."""
        eventually(
            lambda: (run := run_of(client, "m", number))["stage"] == stage or run["finished_at"]
        )
        time.sleep(draw.uniform(0, 0.15))
        is_hit = run_of(client, "m", number)["stage"] == stage
        server.kill()
        server.start()
        return is_hit

    settings = {"sources__shop": shop, "destinations__reports": reports, **database_settings}
    with Server(tmp_path, worker_timeout_seconds=2, **settings) as server:
        client = server.client
        sell(1, FIRST_DAYS)
        query = "SELECT day, sku, units FROM sales, pg_sleep(0.1) WHERE day >= :since"
        model = {"dataset": "d", "model": {"type": "naive"}, "horizon": HORIZON}
        for path, body in {
            "datasets/d/source": {"connection": "shop", "query": query},
            "models/m": model,
            "models/m/destination": {"connection": "reports", "table": "forecasts"},
        }.items():
            client.put(f"/v1/{path}", json=body).raise_for_status()
        client.post("/v1/models/m/runs?wait=120").raise_for_status()
        hits = 0
        with ThreadPoolExecutor(1) as reader:
            sizes = reader.submit(watch_the_table)
            try:
                for kill in range(KILLS):
                    sell(day := FIRST_DAYS + kill + 1, day)
                    number = client.post("/v1/models/m/runs?wait=0").json()["number"]
                    hits += kill_during(("pull", "publish")[kill % 2], number)
                    assert finished_run(client, "m", number)["publication"]["error"] is None
            finally:
                is_over.set()
        size, days = SERIES * HORIZON, FIRST_DAYS + KILLS
        assert sizes.result() == {size}
        expected = [(2 + later, size, size, FIRST_DAYS + later) for later in range(KILLS + 1)]
        assert sorted(run_sql(reports, RUNS)) == expected
        stored = [item["values"] for item in every_item(client, "/v1/datasets/d/series")]
        assert stored == [list(range(1, days + 1))] * SERIES
        added = [pull["points_added"] for pull in every_item(client, "/v1/datasets/d/pulls")]
        assert (len(added), sum(added)) == (KILLS + 3, SERIES * days)
        print(f"{hits} of {KILLS} kills came during their stage")
