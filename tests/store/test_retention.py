import numpy as np
import pytest
from sqlalchemy import func, select

from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series
from app.schemas.models import ModelRequest
from app.services.chunks import plan_slice, record_results
from app.services.datasets import delete_dataset, put_dataset
from app.services.forecasts import finished_run, load_issued
from app.services.models import delete_model, put_model
from app.services.observations import add_observations
from app.services.runs import request_run
from app.services.slices import Task, compute_slice
from app.settings import Limits
from app.store import tables
from app.store.artifacts import (
    add_artifacts,
    encode_artifact,
    link_artifact,
    linked_artifact,
    read_artifact,
)
from app.store.models import get_model

LIMITS = Limits()


class Bench:
    """One series of one point, with a job queue that the test works off itself."""

    def __init__(self, database):
        self.database, self.chunks = database, []
        self.upload(1)

    def enqueue_chunk(self, _connection, chunk):
        self.chunks.append(chunk)

    def do(self, work, *arguments, **options):
        with self.database.write() as connection:
            return work(connection, *arguments, **options)

    def upload(self, value):
        self.do(put_dataset, "d", [Series("a", np.array([float(value)]))], replace=True)

    def correct(self, value):
        point = Observations("a", None, 0, np.array([float(value)]), {})
        self.do(add_observations, "d", [point], LIMITS)

    def define(self, name, **fields):
        request = ModelRequest(dataset="d", model={"type": "naive"}, horizon=1, **fields)
        self.do(put_model, self, name, request, LIMITS)
        self.work()

    def run(self, name, meanwhile=tuple):
        self.do(lambda c: request_run(c, self, get_model(c, name, lock=True)))
        self.work(meanwhile)

    def work(self, meanwhile=tuple):
        chunk = self.chunks.pop()
        planned = self.do(plan_slice, chunk)
        meanwhile()
        self.do(record_results, self, chunk, compute_slice(Task(0, LIMITS), *planned, 1))

    def kept_revisions(self):
        revision = tables.superseded_series.c.revision
        return self.do(lambda c: c.scalars(select(revision).order_by(revision)).all())

    def count(self, table):
        return self.do(lambda c: c.scalar(select(func.count()).select_from(table)))


@pytest.fixture
def bench(database):
    return Bench(database)


def test_a_revision_is_kept_just_as_long_as_some_result_saw_it(bench):
    bench.correct(2)
    assert bench.kept_revisions() == []
    bench.define("all")
    bench.define("one", keep_runs=1)
    bench.correct(3)
    bench.run("one")
    bench.correct(4)
    bench.correct(5)
    assert bench.kept_revisions() == [2, 3]
    bench.run("one")
    assert bench.kept_revisions() == [2]
    bench.do(delete_model, "all")
    assert bench.kept_revisions() == []


def test_a_revision_that_a_run_in_progress_has_read_is_kept(bench):
    bench.define("m")
    bench.correct(2)
    bench.run("m", meanwhile=lambda: (bench.correct(3), bench.correct(4)))
    assert bench.kept_revisions() == [1, 2]
    ((issued, series),) = bench.do(lambda c: load_issued(c, finished_run(c, "m", None), [0]))
    assert series.values.tolist() == issued.result()["forecast"]["point"] == [2]


def test_replaced_data_goes_with_the_last_run_that_saw_it(bench):
    bench.define("m", keep_runs=1)
    bench.upload(2)
    bench.upload(3)
    assert bench.count(tables.series) == 2
    bench.run("m")
    assert (bench.count(tables.series), bench.count(tables.results)) == (1, 1)
    bench.do(delete_model, "m")
    bench.do(delete_dataset, "d")
    assert (bench.count(tables.editions), bench.count(tables.results)) == (0, 0)


def test_an_unchanged_model_is_stored_once_and_goes_with_the_last_run_that_has_it(bench):
    bench.define("m", keep_runs=2)
    for _ in range(3):
        bench.run("m")
    assert (bench.count(tables.results), bench.count(tables.artifacts)) == (2, 1)
    bench.upload(2)
    bench.run("m")
    assert bench.count(tables.artifacts) == 2
    bench.run("m")
    assert bench.count(tables.artifacts) == 1
    bench.do(delete_model, "m")
    assert bench.count(tables.artifacts) == 0


def test_an_artifact_that_two_runs_share_outlives_the_first(bench):
    bench.define("m", keep_runs=2)
    (shared,) = bench.do(add_artifacts, [encode_artifact(b"learned")])
    bench.run("m")
    for run_id in (1, 2):
        bench.do(link_artifact, run_id, "global", shared)
    bench.run("m")
    assert bench.do(read_artifact, bench.do(linked_artifact, 2, "global")) == b"learned"
    bench.run("m")
    assert bench.count(tables.artifacts) == 1  # The fitted model.
