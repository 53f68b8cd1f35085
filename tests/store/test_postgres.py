"""The service behind PgBouncer in transaction mode, and with several hosts in its URL."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from tests.fleets import Worker, eventually, monthly_series, put_model
from tests.servers import Server, free_port


@pytest.fixture
def pooled_url(postgres):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
        give_up("PgBouncer is not installed")
    name, port = postgres.create_database().rpartition("/")[2], free_port()
    (settings := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=forecastd\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 5\nserver_round_robin = 1\n"
    )
    url = f"postgresql://forecastd@127.0.0.1:{free_port()},127.0.0.1:{port}/{name}"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    account = ["--user=postgres"] if os.geteuid() == 0 else []  # It refuses to run as root.
    with subprocess.Popen([program, "--quiet", *account, settings]) as pooler:
        try:
            eventually(answers, 30)
            yield url
        finally:
            pooler.kill()


def test_a_server_and_a_worker_start_together_and_work_behind_pgbouncer(pooled_url, tmp_path):
    worker = Worker(tmp_path, database_url=pooled_url, threads=1)
    with ThreadPoolExecutor(6) as callers:
        started = callers.submit(worker.__enter__)
        try:
            with Server(tmp_path, database_url=pooled_url, threads=0) as server:

                def use(name):
                    statuses = [put_model(server.client, name, monthly_series(3))["status"]]
                    path = f"/v1/models/{name}/forecast?id=s1"
                    return statuses + [server.client.get(path).status_code for _ in range(15)]

                outcomes = list(callers.map(use, "abcdefgh"))
        finally:
            started.result().__exit__()
    assert outcomes == [["succeeded"] + [200] * 15] * 8
    assert '"error"' not in server.log.read_text() + worker.log.read_text()
