import numpy as np
from sqlalchemy import text

from app.forecasting.series.series import Series
from app.store.datasets import add_edition
from app.store.series import add_series, encode, series_named, update_series


def add_many(connection, count):
    edition_id = add_edition(connection)
    add_series(connection, edition_id, (encode(Series(f"s{i}", np.ones(1))) for i in range(count)))
    return edition_id


def test_any_number_of_keys_is_found_each_once(database):
    with database.write() as connection:
        add_many(connection, 3)
        edition_id = add_many(connection, 2_500)
        found = series_named(connection, edition_id, [f"s{i}" for i in range(40_000)] + ["s0"])
    assert {key: row.position for key, row in found.items()} == {f"s{i}": i for i in range(2_500)}


def test_postgresql_scans_no_edition_that_its_statistics_have_yet_to_see(on_postgres):
    rows_read = text(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'series'"
    )
    with on_postgres.write() as connection:
        add_many(connection, 2_000)
        connection.execute(text("ANALYZE series"))
        edition_id, before = add_many(connection, 10_000), connection.scalar(rows_read)
        found = series_named(connection, edition_id, [f"s{i}" for i in range(1_000)])
        update_series(connection, edition_id, list(found.values()))
        assert connection.scalar(rows_read) - before == 2_000
