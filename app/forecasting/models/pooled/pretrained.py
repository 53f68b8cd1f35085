"""A pretrained network of the Chronos family, in a process of its own that can be ended."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import ForecastdError, InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.models.history import History
from app.forecasting.models.pooled.quantiles import LEVELS
from app.forecasting.processes import IdleProcesses, ProcessDied
from app.settings import Settings

CONTEXT_POINTS, MOST_COVARIATES = 2_048, 16
UNAVAILABLE = "pretrained_unavailable"

# The network takes a gigabyte, so there is one process, and its callers take turns.
_idle, _turn = IdleProcesses(), threading.Lock()
_is_loading = threading.Event()


def require_installed() -> None:
    if find_spec("chronos") is None:
        raise InvalidInput(
            "The pretrained network is not installed on this server. Its operator can add it with "
            "`pip install forecastd[pretrained]`, and then `forecastd fetch-pretrained`.",
            code=UNAVAILABLE,
        )


def fetch(name: str) -> str:
    """Download the weights from Hugging Face, and return their folder. Nothing else downloads."""
    require_installed()
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return name
    try:
        return str(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:
        raise InvalidInput(
            f"The weights of {name!r} cannot be downloaded ({type(error).__name__}). Check the "
            "connection to Hugging Face, or set FORECASTD_PRETRAINED_MODEL to another name or to "
            "a folder.",
            code=UNAVAILABLE,
        ) from error


@cache
def load_network(name: str, threads: int) -> Any:
    os.environ["HF_HUB_OFFLINE"] = "1"  # It is read on import.
    import torch
    from chronos import BaseChronosPipeline
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    torch.set_num_threads(threads)
    # Emulated bfloat16 is slower than float32.
    if torch.cuda.is_available():
        device, has_bfloat16 = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, has_bfloat16 = "cpu", torch.cpu.get_capabilities().get("avx512_bf16", False)
    dtype = torch.bfloat16 if has_bfloat16 else torch.float32
    return BaseChronosPipeline.from_pretrained(name, device_map=device, dtype=dtype)


def network_input(values: Floats, covariates: Iterable[Floats]) -> dict[str, Any]:
    """Each of the `covariates` goes on beyond the `values`."""
    n, rows = len(values), {str(i): row.astype(np.float32) for i, row in enumerate(covariates)}
    return {
        "target": values.astype(np.float32),
        "past_covariates": {name: row[:n] for name, row in rows.items()},
        "future_covariates": {name: row[n:] for name, row in rows.items()},
    }


def _quantiles(name: str, threads: int, series: dict[str, Any], steps: int) -> Floats | str:
    """This runs in the network's process. A text says what went wrong."""
    try:
        network = load_network(name, threads)
    except Exception as error:
        return (
            f"The pretrained network cannot be loaded ({type(error).__name__}). The server's "
            "operator can fetch its weights with `forecastd fetch-pretrained`."
        )
    try:
        tables, _ = network.predict_quantiles([series], steps, LEVELS.tolist())
    except Exception as error:
        return (
            f"The pretrained network failed ({type(error).__name__}). The server's operator "
            "should check that FORECASTD_PRETRAINED_MODEL names Chronos-2 or a later model."
        )
    return np.sort(tables[0][0].double().numpy().T, axis=0)


def _preload(name: str, threads: int) -> None:
    """This runs in the network's process. After a failure, `_quantiles` tries again and tells."""
    with suppress(Exception):
        load_network(name, threads)


def _load_unless_running(threads: int, budget: Budget) -> None:
    """Loading may take as long as a call, and the series gets that time back.

    Otherwise, where loading takes longer than a series may, each series would end the process and
    the next would begin again. The deadline is moved, not replaced, so that a cancel still holds.
    """
    if process := _idle.take():
        _idle.give_back(process)
        return
    budget.check()
    allowed, started = budget.limits.max_call_seconds, time.monotonic()
    budget.deadline += allowed
    _is_loading.set()
    try:
        _idle.call(budget, _preload, budget.limits.pretrained_model, threads)
    finally:
        _is_loading.clear()
        budget.deadline -= max(allowed - (time.monotonic() - started), 0)


def _wait_for_turn(budget: Budget) -> None:
    """Time spent behind the loading of the network is given back too."""
    last_look = time.monotonic()
    while not _turn.acquire(timeout=0.05):
        now = time.monotonic()
        if _is_loading.is_set():
            budget.deadline += now - last_look
        last_look = now
        budget.check()


def _ask(series: dict[str, Any], steps: int, budget: Budget) -> Floats:
    limits = budget.limits
    threads = limits.call_threads if isinstance(limits, Settings) else 1
    _wait_for_turn(budget)
    try:
        _load_unless_running(threads, budget)
        table = _idle.call(budget, _quantiles, limits.pretrained_model, threads, series, steps)
    except ProcessDied as error:
        message = "The pretrained network's process died. It needs about a gigabyte of memory."
        raise ForecastdError(message, code=UNAVAILABLE) from error
    finally:
        _turn.release()
    if isinstance(table, str):
        raise InvalidInput(table, code=UNAVAILABLE)
    return table


def _spread(values: Floats) -> float:
    """NaN if all are gaps."""
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))


def _covariates(history: History) -> list[Floats]:
    """The regressors and events, and one flag for all holidays, each with a range of 1."""
    n, given = len(history.values), len(history.names) - len(history.holiday_names)
    rows = list(history.regressors[:given])
    if history.holiday_names:
        rows.insert(0, history.regressors[given:].max(axis=0))
    # Chronos divides by the past's deviation, so a first change would look enormous to it.
    rows = [row for row in rows if _spread(row[:n]) > 0][:MOST_COVARIATES]
    return [(row - np.nanmean(row[:n])) / _spread(row[:n]) for row in rows]


def pretrained_table(history: History, steps: int, budget: Budget) -> Floats | None:
    """A row for each of `LEVELS`. The history's regressors cover the `steps`, with NaN if unknown.

    None if the values never change, since Chronos would then give intervals of no width.
    Series go one at a time, so that no other series, and no chunk, can change a result.
    """
    history = history.after(max(len(history.values) - CONTEXT_POINTS, history.first_known))
    if not (size := _spread(history.values)) > 0:
        return None
    # In these units any series fits the network's single precision.
    centre = float(np.nanmean(history.values))
    series = network_input((history.values - centre) / size, _covariates(history))
    return centre + size * _ask(series, steps, budget)


@dataclass(frozen=True, kw_only=True)
class PretrainedForecast:
    """What the network said of a series. It is stored, so that no read needs the network."""

    length: int  # Of the series then.
    quantiles: Floats  # For each of `LEVELS` in turn, all steps.
    # The local median under the same regressors. With others, the quantiles move as it does.
    anchor: Floats

    def table(self, local_median: Floats) -> Floats:
        """For as many of the steps of `local_median` as it has."""
        table = self.quantiles.reshape(len(LEVELS), -1)[:, : len(local_median)]
        moved = local_median[: table.shape[1]] - self.anchor[: table.shape[1]]
        return np.asarray(table + np.nan_to_num(moved))
