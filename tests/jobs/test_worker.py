"""Stages of the tests' own, done by a real worker."""

import threading

import numpy as np
import pytest

from app.errors import Conflict, InvalidInput
from app.forecasting.series.merging import Observations
from app.jobs.failures import HANDLERS
from app.jobs.queues import STAGE_JOB
from app.jobs.worker import Worker
from app.services.forecasts import finished_run
from app.services.observations import add_observations
from app.services.stages import STAGES
from app.services.stages.stage import Stage
from app.settings import Settings
from app.store.results import Ranks, bodies_at, encode_result, replace_bodies
from tests.services.benches import Bench


@pytest.fixture
def bench(database):
    bench, ready = Bench(database), threading.Event()
    ready.set()
    bench.worker = Worker(Settings(), database, bench, ready)
    return bench


@pytest.fixture
def add_stage(monkeypatch):
    def add(name, work=lambda _: lambda _: None, is_needed=True, **options):
        stage = Stage(is_needed=lambda *_: is_needed, work=work, **options)
        monkeypatch.setitem(STAGES, name, stage)

    return add


def work_off(bench):
    """The stages that were done, in order. Each single job is handed out twice."""
    done = []
    while bench.stages or bench.chunks:
        if bench.chunks:
            done.append("forecast")
            bench.work_off()
            continue
        done.append((job := bench.stages.pop()).stage)
        for _ in range(2):
            bench.worker.do_stage(job)
    return done


def refuse(_):
    raise InvalidInput("No.", code="refused")


def test_a_run_takes_the_stages_that_it_needs_in_order_and_pins_after_its_pull(bench, add_stage):
    def pull(context):
        new = [Observations("new", None, 0, np.ones(3), {})]
        return lambda c: add_observations(c, context.model.dataset, new, context.settings)

    def reconcile(context):
        with bench.database.read() as connection, pytest.raises(Conflict):
            finished_run(connection, context.model.name, 1)
        bodies = {2: (encode_result({"id": "new"}), Ranks())}
        return lambda c: replace_bodies(c, context.run.id, bodies)

    add_stage("publish")
    add_stage("reconcile", reconcile)
    add_stage("learn", is_needed=False)
    add_stage("pull", pull)
    model = bench.add_model(2)
    assert work_off(bench) == ["pull", "forecast", "reconcile", "publish"]
    run = bench.latest_run(model)
    assert (run.status, run.total, run.done) == ("succeeded", 3, 3)
    with bench.database.read() as connection:
        assert bodies_at(connection, run.id, [2]) == {2: b'{"id":"new"}'}


@pytest.mark.parametrize("work", [refuse, lambda _: refuse], ids=["work", "save"])
@pytest.mark.parametrize(("is_essential", "status"), [(True, "failed"), (False, "succeeded")])
def test_a_failed_stage_is_noted_and_fails_the_run_if_it_is_essential(
    bench, add_stage, work, is_essential, status
):
    noted = []
    add_stage("learn", work, is_essential=is_essential, on_failure=lambda *a: noted.append(a[2]))
    model = bench.add_model(1)
    work_off(bench)
    assert (bench.latest_run(model).status, noted) == (
        status,
        [{"code": "refused", "message": "No."}],
    )


@pytest.mark.parametrize(("fault", "code"), [(None, "crashed"), ("KeyError", "internal_error")])
def test_a_stage_that_the_job_engine_gives_up_fails_its_run(bench, add_stage, fault, code):
    add_stage("reconcile")
    model = bench.add_model(1)
    bench.work_off()
    bench.write(HANDLERS[STAGE_JOB], fault, *bench.stages.pop())
    run = bench.latest_run(model)
    assert (run.status, run.error["code"], run.is_whole) == ("failed", code, False)


def test_a_stage_that_is_interrupted_is_queued_again(bench, add_stage):
    add_stage("learn", lambda _: bench.worker.interrupt() or refuse)
    model = bench.add_model(1)
    bench.worker.do_stage(job := bench.stages.pop())
    assert (bench.latest_run(model).status, bench.stages) == ("running", [job])
