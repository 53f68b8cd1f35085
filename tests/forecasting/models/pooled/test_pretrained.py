"""What needs no network. The tests with the real one are in tests/api."""

import os
import sys

import numpy as np
import pytest

from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.models.history import History
from app.forecasting.models.pooled import pretrained
from app.forecasting.processes import IdleProcesses
from app.settings import Limits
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
