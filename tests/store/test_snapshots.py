import numpy as np
from sqlalchemy import delete, update

from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series
from app.schemas.models import ModelRequest
from app.services.datasets import put_dataset
from app.services.forecasts import load_issued, positions_in
from app.services.models import put_model
from app.services.observations import add_observations
from app.services.runs import request_run
from app.settings import Limits
from app.store import tables
from app.store.models import get_model
from app.store.series import series_between, supersede
from tests.services.benches import Bench

COUNT = 16


def priced(index):
    price = np.arange(14.0) % 3
    values = index + 2 * price[:12] + np.sin(np.arange(12))
    return Series(f"s{index}", values, None, {"price": price}, {"store": str(index)})


def test_every_series_of_a_run_shows_the_data_as_it_was_when_the_run_began(database):
    bench, limits, series = Bench(database), Limits(), list(map(priced, range(COUNT)))
    request = ModelRequest(dataset="d", model={"type": "sarimax", "order": [0, 0, 0]}, horizon=2)
    with database.write() as connection:
        put_dataset(connection, "d", series, replace=False)
        put_model(connection, bench, "calm", request, limits)
    bench.work_off()
    with database.write() as connection:
        put_model(connection, bench, "busy", request, limits)
        calm, busy = (get_model(connection, name) for name in ("calm", "busy"))

    nothing, nine = np.empty(0), np.array([9.0])
    changes = [
        lambda id_: Observations(id_, None, None, nothing, {"price": np.full(5, 9.0)}),
        lambda id_: Observations(id_, None, 12, nine, {"price": nine}),
        lambda id_: Observations(id_, None, 3, nine, {}),
        lambda id_: Observations(id_, None, 4, nothing, {"price": nine}),
        lambda id_: Observations(id_, None, None, nothing, {}, attributes={"store": "x"}),
        lambda id_: Observations(f"new-{id_}", None, 0, nine, {}),
    ]
    for change in changes:  # Each comes between two of the run's chunks.
        with database.write() as connection:
            add_observations(connection, "d", [change(item.id) for item in series], limits)
        bench.record(*bench.compute(bench.chunks.pop()))
    assert bench.latest_run(busy).status == "running"
    bench.work_off()

    runs = [bench.latest_run(model) for model in (calm, busy)]
    assert [(run.total, run.counts["ok"]) for run in runs] == [(COUNT, COUNT)] * 2
    with database.read() as connection:
        expected, found = (load_issued(connection, run, range(COUNT)) for run in runs)
    for original, (issued, seen), (undisturbed, _) in zip(series, found, expected, strict=True):
        assert issued.result() == undisturbed.result()
        np.testing.assert_equal(seen.values, original.values)
        np.testing.assert_equal(seen.regressors, original.regressors)
        assert seen.attributes == original.attributes


def test_a_run_keeps_series_that_were_deleted_or_renamed_and_the_next_has_no_holes(database):
    bench, rows = Bench(database), tables.series
    model = bench.add_model(3)
    bench.work_off()
    first = bench.latest_run(model)
    with database.write() as connection:
        supersede(connection, first.edition_id, series_between(connection, first.edition_id, 0, 1))
        connection.execute(delete(rows).where(rows.c.id == "s0"))
        connection.execute(update(rows).where(rows.c.id == "s2").values(id="s0"))
    bench.write(request_run, model)
    bench.work_off()
    second = bench.latest_run(model)
    assert (second.total, second.actions) == (2, {"advance": 2})
    with database.read() as connection:
        old, new = (
            load_issued(connection, run, positions_in(connection, run, ids))
            for run, ids in ((first, ["s0", "s2"]), (second, ["s0"]))
        )
    assert [series.id for _, series in old + new] == ["s0", "s2", "s0"]
    assert new[0][1].values.tolist() == old[1][1].values.tolist() != old[0][1].values.tolist()
