"""A real PostgreSQL on loopback, and fixtures that run a test on both databases."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import NullPool, create_engine

from app.settings import Settings
from app.store.database import Database
from app.store.migrate import migrate
from tests.servers import Server, free_port

BACKENDS = ("sqlite", "postgresql")


def postgres_programs():
    """The folder of PostgreSQL's programs, or None. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    """A server of our own in a temporary folder. Keyword arguments are its settings."""

    def __init__(self, **settings):
        self.programs, self.port = postgres_programs(), free_port()
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            **settings,
        }
        # PostgreSQL refuses to run as root.
        self._account = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}

    def url(self, database="postgres"):
        return f"postgresql://forecastd@127.0.0.1:{self.port}/{database}"

    def create_database(self, options=""):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-D", "cluster", *options],
                cwd=self.folder,
                stdout=output,
                stderr=output,
                **self._account,
            )
        while self.process.poll() is None:
            try:
                psycopg.connect(self.url()).close()
                return self
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")

    def stop(self):
        """Stop as in a crash: at once and with no checkpoint."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="forecastd-postgres-"))
        if self._account:
            shutil.chown(self.folder, **self._account)
        options = ["--username=forecastd", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [self.programs / "initdb", *options, "--no-sync", "cluster"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self._account,
        )
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


@pytest.fixture(scope="session")
def postgres():
    if postgres_programs() is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
        give_up("PostgreSQL is not installed")
    # Syncing guards only against the machine's own crash, which no test brings about.
    with Postgres(max_connections=300, fsync="off") as running:
        yield running


def _empty_database(request, backend):
    if backend == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres").create_database()}


@pytest.fixture(params=BACKENDS)
def database_settings(request):
    """The settings of an empty database, for `Server(tmp_path, **database_settings)`."""
    return _empty_database(request, request.param)


@pytest.fixture
def database(database_settings, tmp_path):
    """A migrated, empty `Database`: the one that a server in `tmp_path` would use."""
    opened = Database(Settings(data_dir=tmp_path / "data", **database_settings))
    migrate(opened)
    yield opened
    opened.close()


@pytest.fixture
def on_postgres(postgres):
    """A migrated, empty `Database`, for what only PostgreSQL does."""
    with closing(Database(Settings(database_url=postgres.create_database()))) as opened:
        migrate(opened)
        yield opened


@pytest.fixture(scope="session")
def postgres_server(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("postgres-server")
    with Server(folder, database_url=postgres.create_database()) as running:
        yield running


@pytest.fixture(params=BACKENDS)
def each_server(request):
    """The shared server on SQLite, and then the one on PostgreSQL."""
    return request.getfixturevalue("server" if request.param == "sqlite" else "postgres_server")


@pytest.fixture
def each_client(each_server):
    return each_server.client


def run_sql(url, *statements):
    """Commit statements in any database, and return the rows of the last."""
    engine = create_engine(url, poolclass=NullPool, execution_options={"no_parameters": True})
    with engine.begin() as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None
