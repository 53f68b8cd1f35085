"""Backup and restore, as the deployment page describes them."""

import subprocess
import sys

import pytest

from app.errors import InvalidInput
from app.settings import Settings
from app.store.backup import back_up
from tests.fleets import assert_whole, eventually, monthly_series, put_model, run_of
from tests.servers import ROOT, Server


def test_a_backup_taken_during_a_run_restores_and_the_run_finishes(
    request, tmp_path, database_settings
):
    (home := tmp_path / "restored" / "data").mkdir(parents=True)
    series, url = monthly_series(300), database_settings.get("database_url")
    with Server(tmp_path, threads=1, worker_timeout_seconds=2, **database_settings) as server:
        put_model(server.client, "done", monthly_series(3))
        before = server.client.get("/v1/models/done/forecast").json()
        put_model(server.client, "busy", series, "auto_arima", wait=0)
        eventually(lambda: run_of(server.client, "busy")["started_at"])
        if url:
            postgres, dump = request.getfixturevalue("postgres"), tmp_path / "forecastd.dump"
            settings = {"database_url": postgres.create_database()}
            for program, *arguments in (
                ["pg_dump", "--format=custom", f"--file={dump}", url],
                ["pg_restore", "--no-owner", f"--dbname={settings['database_url']}", dump],
            ):
                subprocess.run([postgres.programs / program, *arguments], check=True)
        else:
            settings, command = {}, [sys.executable, "-m", "app", "backup", home / "forecastd.db"]
            subprocess.run(command, cwd=ROOT, env=server.environment, check=True)
            assert (home / "forecastd.db").stat().st_mode & 0o077 == 0
    with Server(home.parent, **settings) as restored:
        assert restored.client.get("/v1/models/done/forecast").json() == before
        assert_whole(restored.client, "busy", 1, series)


def test_a_backup_overwrites_nothing_and_invents_no_database(tmp_path):
    with pytest.raises(InvalidInput, match="no database"):
        back_up(Settings(data_dir=tmp_path), tmp_path / "copy")
    (tmp_path / "forecastd.db").touch()
    (tmp_path / "copy").write_text("older")
    with pytest.raises(InvalidInput, match="exists"):
        back_up(Settings(data_dir=tmp_path), tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == "older"
