import threading

import pytest

from app.jobs import turns
from app.jobs.turns import Turns
from app.services.slices import Task
from app.settings import Limits


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(turns, "SLICE_SECONDS", 600)


def queue_up(of_two_cores, run_id):
    """An event that is set once a further chunk has had its turn."""
    had_turn = threading.Event()

    def wait():
        with of_two_cores.take(Task(run_id, Limits())):
            had_turn.set()

    threading.Thread(target=wait, daemon=True).start()
    return had_turn


def test_a_chunk_waits_for_one_of_its_own_run_only_and_until_that_passes_its_turn_on():
    of_two_cores = Turns(2)
    with of_two_cores.take(Task(1, Limits())) as pass_on:
        same, other = queue_up(of_two_cores, 1), queue_up(of_two_cores, 2)
        assert other.wait(30)
        assert not same.is_set()
        pass_on()
        assert same.wait(30)


def test_a_chunk_does_not_wait_for_one_that_overruns(monkeypatch):
    monkeypatch.setattr(turns, "SLICE_SECONDS", 0.01)
    of_two_cores = Turns(2)
    with of_two_cores.take(Task(1, Limits())):
        assert queue_up(of_two_cores, 1).wait(30)
