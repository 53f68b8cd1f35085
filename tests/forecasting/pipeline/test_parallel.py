import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from app.forecasting.budget import Budget
from app.forecasting.models import FAMILIES
from app.forecasting.pipeline.batch import forecast_batch
from app.forecasting.pipeline.cores import CORES, START_AFTER_SECONDS
from app.forecasting.pipeline.parallel import map_on_cores
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.processes import WorkerProcess
from app.schemas.encoding import to_json
from app.schemas.series import SeriesInput
from app.settings import Limits
from tests.fleets import eventually, monthly_series
from tests.servers import ROOT

TESTS = os.getpid()


@pytest.fixture
def elsewhere():
    """A worker process is ready, and this process's core is taken, so work goes there."""
    CORES.note_shortage(START_AFTER_SECONDS, 2)
    CORES.give_back(eventually(CORES.borrow))
    with CORES.own:
        yield


def obey(order, budget):
    """Its process's id, unless the order is to fail in some way. It fails only in a worker."""
    time.sleep(0.01)
    if order["parent"] != os.getpid():
        if order["do"] == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        while order["do"] in ("hang", "work"):
            time.sleep(0.01)
            if order["do"] == "work":
                budget.check()
    return 1 / 0 if order["do"] == "raise" else os.getpid()


def error_code(_, error):
    return error.code


def outcomes_of(orders, budget=None, **options):
    """Without threads of its own, a batch computes here only while it is small."""
    items = [{"do": order, "parent": TESTS} for order in orders]
    budget = budget or Budget(Limits())
    return map_on_cores(obey, items, budget, failure=error_code, cores=2, threads=0, **options)


def test_results_from_a_worker_process_are_those_of_this_one(elsewhere):
    series = [SeriesInput(**item).to_series(Limits()) for item in monthly_series(150, 40)]
    options = ForecastOptions(3, include=["fitted", "components", "total"])
    for name in ("auto", "auto_arima"):
        spec = FAMILIES[name](type=name)
        here, there = (
            forecast_batch(spec, series, options, Budget(Limits()), threads=n) for n in (1, 2)
        )
        assert [to_json(o.result) for o in here] == [to_json(o.result) for o in there]
        assert [o.fitted.to_record() for o in here] == [o.fitted.to_record() for o in there]


def test_a_small_batch_stays_in_this_process(elsewhere):
    items = [{"do": "nothing", "parent": TESTS}]
    assert map_on_cores(obey, items, Budget(Limits()), failure=error_code, cores=2) == [TESTS]


def test_a_series_that_raises_or_kills_its_process_fails_alone(elsewhere):
    outcomes = outcomes_of(["nothing", "raise", "nothing", "nothing", "die"] + ["nothing"] * 15)
    assert (outcomes.pop(4), outcomes.pop(1)) == ("crashed", "internal_error")
    assert len(outcomes) == 18
    assert all(isinstance(pid, int) and pid != TESTS for pid in outcomes)


def test_a_series_has_its_time_limit_there_and_the_process_goes_on(elsewhere):
    budget = Budget(Limits(max_series_seconds=0.05))
    before, late, after = outcomes_of(["nothing", "work", "nothing"], budget)
    assert (late, after) == ("time_limit", before)


def test_cancelling_ends_a_process_that_is_deep_in_its_work(elsewhere):
    (pid,), budget = outcomes_of(["nothing"]), Budget(Limits())
    threading.Timer(0.2, budget.cancel).start()
    assert outcomes_of(["hang"] * 5, budget) == ["time_limit"] * 5
    assert not psutil.pid_exists(pid)


def test_a_batch_that_is_stopped_gives_its_first_outcomes(elsewhere):
    assert 1 <= len(outcomes_of(["nothing"] * 200, keep_going=lambda _: False)) < 200


def test_calls_that_are_sent_ahead_are_answered_in_order_however_large():
    process, budget = WorkerProcess(), Budget(Limits())
    texts = [letter * 5_000_000 for letter in "abc"]
    for text in texts:
        process.send(str.upper, text)
    assert [process.receive(budget) for _ in texts] == [text.upper() for text in texts]
    process.end()


def test_a_batch_that_fails_leaves_no_answers_for_the_next(elsewhere):
    with pytest.raises(ZeroDivisionError):
        outcomes_of(["raise"] * 200, keep_going=lambda _: 1 / 0)
    assert all(isinstance(pid, int) for pid in outcomes_of(["nothing"] * 5))


def test_a_busy_process_ends_when_its_parent_is_killed():
    program = f"""
import time
from {Budget.__module__} import Budget, Limits
from {WorkerProcess.__module__} import WorkerProcess
process, budget = WorkerProcess(), Budget(Limits())
print(process.call(budget, __import__("os").getpid), flush=True)
process.call(budget, time.sleep, 600)
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 30)
