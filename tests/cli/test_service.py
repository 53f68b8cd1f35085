import subprocess
import sys

import pytest

from app.errors import CannotStart
from app.settings import Settings
from app.store.database import Database
from app.store.migrate import migrate
from tests.servers import ROOT, Server, environment


def failure(*arguments, **settings):
    command = [sys.executable, "-m", "app", *map(str, arguments)]
    ended = subprocess.run(
        command, cwd=ROOT, env=environment(**settings), capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1), ended.stderr
    return ended.stderr


def test_without_keys_it_will_not_listen_beyond_loopback(tmp_path):
    assert "FORECASTD_API_KEYS" in failure("serve", "--host", "0.0.0.0", data_dir=tmp_path)


def test_a_port_in_use_is_one_sentence(server, tmp_path):
    assert "already in use" in failure("serve", "--port", server.port, data_dir=tmp_path)


def test_a_short_key_is_refused_without_being_shown(tmp_path):
    message = failure("serve", api_keys="hunter2", data_dir=tmp_path)
    assert "FORECASTD_API_KEYS" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("data_dir", "{}/file/data", "FORECASTD_DATA_DIR"),
        ("database_url", "user:hunter2", "FORECASTD_DATABASE_URL"),
        ("database_url", "sqlite:///{}/file", "not a database"),
        ("database_url", "postgresql://me:hunter2@/gone?host={}", "The database cannot be opened"),
    ],
)
def test_unusable_storage_is_explained(tmp_path, setting, value, words):
    (tmp_path / "file").write_text("Some other program's file. " * 10)
    settings = Settings(**{"data_dir": tmp_path, setting: value.format(tmp_path)})
    with pytest.raises(CannotStart, match=words) as caught:
        migrate(Database(settings))
    assert "hunter2" not in caught.value.message


def test_a_termination_signal_stops_it_cleanly(tmp_path):
    with Server(tmp_path) as server:
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert '"error"' not in server.log.read_text()


def test_help_imports_nothing_heavy():
    program = "import sys, app.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"numpy", "pydantic", "fastapi", "sqlalchemy", "rich"} & set(modules)
