from contextlib import suppress
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from app.connectors.sql_query import BEFORE_ANY_DATA, check_query
from app.connectors.sql_source import run_query
from app.errors import ConnectionFailed, InvalidInput, LimitExceeded
from app.outbound.deadline import Deadline
from app.settings import Limits
from tests.databases import run_sql
from tests.servers import free_port

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
TIMES = ["2024-01-01 23:00", "2024-01-02 00:00", "2024-01-02 10:00"]


@pytest.fixture
def sales(url):
    rows = ", ".join(f"('{time[:10]}', '{time}', {units})" for units, time in enumerate(TIMES))
    run_sql(
        url,
        "CREATE TABLE sales (day date, sold_at timestamp, units integer)",
        f"INSERT INTO sales VALUES {rows}",
    )
    return url


def rows_of(url, query, since=BEFORE_ANY_DATA, seconds=60, **limits):
    return run_query(url, query, since, Limits(**limits), Deadline(seconds)).to_pydict()


@pytest.mark.parametrize(
    ("column", "since", "units"),
    [
        ("day", BEFORE_ANY_DATA, [0, 1, 2]),
        ("sold_at", BEFORE_ANY_DATA, [0, 1, 2]),
        ("day", datetime(2024, 1, 2), [1, 2]),
        ("sold_at", datetime(2024, 1, 2), [1, 2]),
        ("sold_at", datetime(2024, 1, 2, 10), [2]),
        ("sold_at", datetime(2024, 1, 2, tzinfo=ZoneInfo("America/Chicago")), [1, 2]),
    ],
)
def test_since_includes_its_own_moment(sales, column, since, units):
    query = f"SELECT units FROM sales WHERE {column} >= :since ORDER BY 1;"
    assert rows_of(sales, query, since) == {"units": units}


def test_colons_and_percent_signs_in_quotes_and_comments_stay_text(sales):
    query = """-- :since; it's a comment
        SELECT ' :since; 100% :x \\:y' AS ":a" /* :b; */ FROM sales WHERE units % 3 = 0"""
    check_query(query)
    assert rows_of(sales, query) == {":a": [" :since; 100% :x \\:y"]}


def test_dollars_in_a_name_do_not_begin_a_string(sales):
    query = "SELECT units AS net$us$ FROM sales WHERE day >= :since ORDER BY 1"
    assert rows_of(sales, query, datetime(2024, 1, 2)) == {"net$us$": [1, 2]}


def test_a_name_in_backticks_may_hold_quotes_and_semicolons(tmp_path):
    run_sql(url := f"sqlite:///{tmp_path}/a.db", "CREATE TABLE unused (a)")
    query = "SELECT 1 AS `a; Joe's` WHERE '2024' >= :since"
    check_query(query)
    assert rows_of(url, query) == {"a; Joe's": [1]}


def test_postgres_types_become_numbers_times_or_text(postgres):
    query = """SELECT :since::date AS day, :since::timestamptz AS moment, 1.234 AS price,
        9007199254740993::numeric AS code, ARRAY[1] AS other, NULL::int AS nothing, $$:a;$$ AS t"""
    since = datetime(2024, 1, 2, tzinfo=UTC)
    assert rows_of(postgres.url(), query, since) == {
        "day": [date(2024, 1, 2)],
        "moment": [since],
        "price": [1.234],
        "code": [9007199254740993],
        "other": ["[1]"],
        "nothing": [None],
        "t": [":a;"],
    }


def test_a_sqlite_column_may_change_its_type_from_row_to_row(tmp_path):
    run_sql(url := f"sqlite:///{tmp_path}/a.db", "CREATE TABLE unused (a)")
    rows = rows_of(url, "VALUES (1, NULL, 1), (2.5, 7, 'n/a'), (3, 8, 2)")
    assert list(rows.values()) == [[1, 2.5, 3], [None, 7, 8], ["1", "n/a", "2"]]


WRITES = [
    "DELETE FROM sales",
    "DROP TABLE sales",
    "SELECT 1; DELETE FROM sales",
    "SELECT 1; COMMIT; DELETE FROM sales; COMMIT",
    "CREATE TABLE copy AS SELECT * FROM sales",
    "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
    "WITH one AS (SELECT 1) DELETE FROM sales RETURNING *",
    "SELECT * INTO copy FROM sales",
    "ATTACH '{folder}/new.db' AS new",
    "VACUUM INTO '{folder}/new.db'",
]


def test_a_query_cannot_change_its_database_even_unchecked(sales, tmp_path):
    for query in WRITES:
        with pytest.raises(ConnectionFailed):
            rows_of(sales, query.format(folder=tmp_path))
    assert run_sql(sales, "SELECT count(*) FROM sales") == [(3,)]
    assert not (tmp_path / "new.db").exists()


def test_nor_can_a_function_that_it_calls(postgres):
    run_sql(
        url := postgres.create_database(),
        "CREATE TABLE log (id serial)",
        "CREATE FUNCTION note() RETURNS int AS 'INSERT INTO log DEFAULT VALUES RETURNING id' "
        "LANGUAGE sql",
    )
    unlock = "set_config('transaction_read_only', 'off', true)"
    for call in ("note()", "nextval('log_id_seq')", f"{unlock}, note()", "lo_create(0)"):
        with suppress(ConnectionFailed):
            rows_of(url, f"SELECT {call}")
    changes = (
        "(SELECT count(*) FROM log), (SELECT count(*) FROM pg_largeobject_metadata), is_called"
    )
    assert run_sql(url, f"SELECT {changes} FROM log_id_seq") == [(0, 0, False)]


@pytest.mark.parametrize("query", ["", "-- SELECT", "DELETE FROM sales", "SELECT 1; SELECT 2"])
def test_what_is_not_one_select_is_refused_before_it_is_sent(query):
    with pytest.raises(InvalidInput):
        check_query(query)


def test_endless_rows_huge_rows_and_endless_work_are_cut_off(sales):
    with pytest.raises(LimitExceeded, match="FORECASTD_MAX_PULL_ROWS"):
        rows_of(sales, COUNTING + "SELECT i FROM n", max_pull_rows=1000)
    with pytest.raises(LimitExceeded, match="FORECASTD_MAX_UNPACKED_BYTES"):
        rows_of(sales, COUNTING + f"SELECT '{'x' * 10_000}' FROM n", max_unpacked_bytes=10**6)
    with pytest.raises(TimeoutError):
        rows_of(sales, COUNTING + "SELECT count(*) FROM n", seconds=0.2)


def test_the_databases_own_message_explains_a_wrong_query(sales):
    with pytest.raises(ConnectionFailed, match="unit_count"):
        rows_of(sales, "SELECT unit_count FROM sales")


def test_a_failure_to_connect_gives_its_cause_but_no_address(tmp_path):
    with pytest.raises(ConnectionFailed, match="nothing listens") as failure:
        rows_of(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/shop", "SELECT 1")
    assert "127.0" not in failure.value.message
    with pytest.raises(ConnectionFailed, match="file cannot be opened"):
        rows_of(f"sqlite:///{tmp_path}/absent.db", "SELECT 1")
    assert not (tmp_path / "absent.db").exists()
