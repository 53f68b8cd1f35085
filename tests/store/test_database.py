import gzip
import stat
from contextlib import closing, suppress

import psycopg
import pytest
from alembic import command
from sqlalchemy import insert, text

from app.errors import CannotStart, Unavailable
from app.settings import Settings
from app.store.bulk import insert_rows
from app.store.database import Database
from app.store.migrate import alembic_config, migrate
from app.store.tables import executors, now
from tests.servers import free_port
from tests.store.keep_database import KEPT


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_tables_and_the_migrations_agree(database):
    with database.write() as connection:
        command.check(alembic_config(connection))


def test_a_database_from_a_newer_version_is_refused(database):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CannotStart, match="newer forecastd"):
        migrate(database)


def test_a_fault_in_a_query_is_not_taken_for_an_outage(database):
    with pytest.raises(Exception, match="nowhere") as fault, database.read() as connection:
        connection.execute(text("SELECT * FROM nowhere"))
    assert not isinstance(fault.value, Unavailable)


def test_a_write_that_fails_leaves_nothing_on_a_connection_that_has_read(database):
    row = {"id": "a", "threads": 1, "expires_at": now()}
    for _ in range(2):
        with database.read() as connection:
            assert connection.execute(executors.select()).all() == []
        with suppress(ZeroDivisionError), database.write() as connection:
            connection.execute(insert(executors), row)
            raise ZeroDivisionError


def test_a_reader_sees_one_state_of_the_database_throughout(database):
    with database.read() as reader:
        assert reader.execute(executors.select()).all() == []
        with database.write() as writer:
            writer.execute(insert(executors), {"id": "a", "threads": 1, "expires_at": now()})
        assert reader.execute(executors.select()).all() == []
    with database.autocommit() as reader:
        assert len(reader.execute(executors.select()).all()) == 1


def end_session(postgres, process):
    with psycopg.connect(postgres.url()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", [process])


def test_a_connection_that_the_server_closed_is_replaced_unnoticed(postgres, on_postgres):
    with on_postgres.autocommit() as connection:
        process = connection.scalar(text("SELECT pg_backend_pid()"))
    end_session(postgres, process)
    with on_postgres.autocommit() as connection:
        assert connection.scalar(text("SELECT pg_backend_pid()")) != process


def test_a_connection_that_is_lost_among_many_rows_is_an_outage(postgres, on_postgres):
    def rows(process):
        yield ("a", 1, now())
        end_session(postgres, process)

    with pytest.raises(Unavailable), on_postgres.write() as connection:
        insert_rows(
            connection,
            executors,
            executors.c.keys(),
            rows(connection.scalar(text("SELECT pg_backend_pid()"))),
        )
    with on_postgres.autocommit() as connection:
        assert connection.execute(executors.select()).all() == []


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_cannot_hold_every_id_is_refused(postgres, encoding):
    url = postgres.create_database(f"ENCODING '{encoding}' TEMPLATE template0")
    with (
        closing(Database(Settings(database_url=url))) as opened,
        pytest.raises(CannotStart, match=encoding),
    ):
        migrate(opened)


def test_a_full_disk_is_named(database):
    def overfill(connection):
        if database.is_sqlite:
            connection.execute(text("PRAGMA max_page_count = 1"))
            row = {"id": "x" * 100_000, "threads": 1, "expires_at": now()}
            connection.execute(insert(executors), row)
        else:
            connection.execute(text("DO $$ BEGIN RAISE disk_full; END $$"))

    with pytest.raises(Unavailable) as refusal, database.write() as connection:
        overfill(connection)
    assert refusal.value.code == "disk_full"


def test_the_data_folder_and_all_in_it_are_private(server):
    folder = server.log.parent / "data"
    assert mode(folder) == 0o700
    files = {path.name: mode(path) for path in folder.iterdir()}
    assert files == {f"forecastd.db{end}": 0o600 for end in ("", "-wal", "-shm", ".lock")}


@pytest.mark.parametrize(("others", "expected"), [([], 0o700), (["notes.txt"], 0o755)])
def test_an_open_folder_is_closed_unless_it_holds_other_things(tmp_path, others, expected):
    for path in (tmp_path / name for name in ["forecastd.db", *others]):
        path.touch()
        path.chmod(0o644)
    tmp_path.chmod(0o755)
    Database(Settings(data_dir=tmp_path)).close()
    assert (mode(tmp_path), mode(tmp_path / "forecastd.db")) == (expected, 0o600)
    assert all(mode(tmp_path / name) == 0o644 for name in others)


@pytest.mark.parametrize(
    "url", ["mysql://u:hush@h/d", "hush", "postgresql://u:hush@h:x/d", "sqlite://"]
)
def test_a_url_of_another_kind_is_refused_without_repeating_it(url):
    with pytest.raises(CannotStart, match="FORECASTD_DATABASE_URL") as refusal:
        Database(Settings(database_url=url))
    assert "hush" not in refusal.value.message


def test_a_url_may_name_several_hosts(postgres):
    name, dead = postgres.create_database().rpartition("/")[2], free_port()
    hosts = f"127.0.0.1:{dead},127.0.0.1:{postgres.port}"
    url = f"postgresql://forecastd:a%2C%40b@{hosts}/{name}?target_session_attrs=read-write"
    with closing(Database(Settings(database_url=url))) as opened, opened.read() as connection:
        assert connection.scalar(text("SELECT current_database()")) == name
        assert opened.url.password == "a,@b"


def test_a_sqlite_file_of_the_release_shrinks_by_what_is_deleted(tmp_path):
    kept = gzip.decompress((KEPT / "0.1.0" / "sqlite-database.gz").read_bytes())
    (tmp_path / "forecastd.db").write_bytes(kept)
    with closing(Database(Settings(data_dir=tmp_path))) as opened:
        migrate(opened)
        before = opened.file.stat().st_size
        rows = [{"id": str(i) + "x" * 10**6, "threads": 1, "expires_at": now()} for i in range(20)]
        with opened.write() as connection:
            connection.execute(insert(executors), rows)
        assert opened.file.stat().st_size > before + 20e6
        with opened.write() as connection:
            connection.execute(executors.delete())
        assert [opened.release_space() for _ in range(4)] == [True, True, True, False]
        assert opened.file.stat().st_size < before + 1.1e6
        with opened.read() as connection:
            assert connection.scalar(text("PRAGMA integrity_check")) == "ok"
