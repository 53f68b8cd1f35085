"""What needs no network. The tests with the real one are in tests/api."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.errors import InvalidInput, TimeLimit
from app.forecasting.budget import Budget
from app.forecasting.models.history import History
from app.forecasting.models.pooled import pretrained
from app.forecasting.processes import IdleProcesses
from app.settings import Limits
from tests.fleets import eventually
from tests.forecasts import run, seasonal_series


@pytest.mark.parametrize(
    "spec", [{"type": "pretrained"}, {"type": "auto", "members": ["local", "pretrained"]}]
)
def test_without_the_extra_the_refusal_says_how_to_get_it(spec, monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(InvalidInput, match=r"pip install forecastd\[pretrained\]"):
        run(spec, seasonal_series())
    assert run({"type": "auto"}, seasonal_series())["status"] == "ok"


def test_a_network_that_cannot_be_loaded_says_how_to_fetch_it(monkeypatch, tmp_path):
    # A stand-in that fails on import spares the seconds that loading PyTorch takes.
    (tmp_path / "torch.py").write_text("raise OSError")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(pretrained, "_idle", idle := IdleProcesses())
    budget = Budget(Limits(pretrained_model=os.fspath(tmp_path)))
    with pytest.raises(InvalidInput, match="forecastd fetch-pretrained"):
        pretrained.pretrained_table(History(np.arange(9.0), budget), 3, budget)
    idle.take().end()


@pytest.fixture
def slow_load(monkeypatch, tmp_path):
    """Loading begins by making the file `loading`, and fails once the file `done` is there."""
    (tmp_path / "torch.py").write_text(
        "import pathlib, time\n"
        "folder = pathlib.Path(__file__).parent\n"
        "(folder / 'loading').touch()\n"
        "while not (folder / 'done').exists(): time.sleep(0.01)\n"
        "raise OSError"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(pretrained, "_idle", idle := IdleProcesses())
    yield tmp_path
    if process := idle.take():
        process.end()


def ask(budget):
    return pretrained.pretrained_table(History(np.arange(9.0), budget), 3, budget)


def test_loading_counts_against_no_series_even_one_that_waits_behind_it(slow_load):
    budgets = [Budget(Limits(), seconds=2) for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        answers = [threads.submit(ask, budget) for budget in budgets]
        time.sleep(3)
        (slow_load / "done").touch()
    for answer, budget in zip(answers, budgets, strict=True):
        with pytest.raises(InvalidInput, match="cannot be loaded"):
            answer.result()
        assert budget.seconds_left <= 2


def test_a_cancel_stops_the_loading(slow_load):
    budget = Budget(Limits(max_call_seconds=3600))
    with ThreadPoolExecutor(1) as threads:
        answer = threads.submit(ask, budget)
        eventually((slow_load / "loading").exists)
        budget.cancel()
    with pytest.raises(TimeLimit):
        answer.result()
    assert budget.seconds_left < 0


def test_loading_that_never_ends_is_given_up(slow_load):
    with pytest.raises(TimeLimit):
        ask(Budget(Limits(max_call_seconds=0.2)))
