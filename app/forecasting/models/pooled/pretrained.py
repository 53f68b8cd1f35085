"""A pretrained network of the Chronos family, in a process of its own that can be ended."""

import os
import threading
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
from app.forecasting.processes import IdleProcesses, ProcessDied, WorkerProcess

CONTEXT_POINTS, MOST_COVARIATES = 2_048, 16
UNAVAILABLE = "pretrained_unavailable"

# The network takes a gigabyte, so there is one process, and its callers take turns.
_idle, _turn = IdleProcesses(), threading.Lock()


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

    return (
        name
        if Path(name).is_dir()
        else str(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    )


@cache
def load_network(name: str, threads: int) -> Any:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import torch
    from chronos import BaseChronosPipeline

    torch.set_num_threads(threads)
    has_gpu = torch.cuda.is_available()
    is_brief = torch.cuda.is_bf16_supported() if has_gpu else torch.cpu._is_avx512_bf16_supported()
    dtype = torch.bfloat16 if is_brief else torch.float32
    return BaseChronosPipeline.from_pretrained(
        name, device_map="cuda" if has_gpu else "cpu", dtype=dtype
    )


def network_input(values: Floats, covariates: Floats) -> dict[str, Any]:
    """Each row of `covariates` goes on beyond the `values`."""
    n, rows = len(values), {str(i): row.astype(np.float32) for i, row in enumerate(covariates)}
    return {
        "target": values.astype(np.float32),
        "past_covariates": {name: row[:n] for name, row in rows.items()},
        "future_covariates": {name: row[n:] for name, row in rows.items()},
    }


def _quantiles(name: str, values: Floats, covariates: Floats, steps: int) -> Floats | str:
    """This runs in the network's process. A text says what went wrong."""
    try:
        network = load_network(name, os.cpu_count() or 1)
    except Exception as error:
        return (
            f"The pretrained network cannot be loaded ({type(error).__name__}). The server's "
            "operator can fetch its weights with `forecastd fetch-pretrained`."
        )
    inputs = [network_input(values, covariates)]
    tables, _ = network.predict_quantiles(inputs, steps, LEVELS.tolist())
    return np.sort(tables[0][0].double().numpy().T, axis=0)


def pretrained_table(history: History, steps: int, budget: Budget) -> Floats:
    """A row for each of `LEVELS`. The history's regressors cover the `steps`, with NaN if unknown.

    Series go one at a time, so that no other series, and no chunk, can change a result.
    """
    history = history.after(max(len(history.values) - CONTEXT_POINTS, history.first_known))
    given, length = len(history.names) - len(history.holiday_names), len(history.values) + steps
    rows = list(history.regressors[: min(given, MOST_COVARIATES), :length])
    if history.holiday_names:
        rows.append(history.regressors[given:, :length].max(axis=0))
    # In these units any series fits the network's single precision.
    centre = float(np.nanmean(history.values))
    size = float(np.nanmax(np.abs(history.values - centre))) or abs(centre) or 1.0
    covariates = np.array([row / (np.nanmax(np.abs(row)) or 1) for row in rows]).reshape(-1, length)
    arguments = budget.limits.pretrained_model, (history.values - centre) / size, covariates, steps
    while not _turn.acquire(timeout=0.05):
        budget.check()
    try:
        process = _idle.take() or WorkerProcess()
        table = process.call(budget, _quantiles, *arguments)
        _idle.give_back(process)
    except ProcessDied as error:
        raise ForecastdError("The pretrained network's process died.", code=UNAVAILABLE) from error
    finally:
        _turn.release()
    if isinstance(table, str):
        raise InvalidInput(table, code=UNAVAILABLE)
    return centre + size * table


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
