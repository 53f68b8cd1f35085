"""Real business panels: the calls that forecast each one, and how the forecasts are scored.

The score is the scaled quantile loss of fev-bench (Shchur and others, 2025). The files belong to
their publishers, whom `tasks.json` beside them credits.
"""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import OUTSIDE_DATA

FOLDER = OUTSIDE_DATA / "panels"
LEVELS = [20, 40, 60, 80, 95]
QUANTILES = np.arange(1, 10)[:, np.newaxis] / 10


class Window(NamedTuple):
    request: dict  # The body for POST /v1/forecast.
    actual: np.ndarray  # A row for each series.
    scales: np.ndarray  # Each series' mean absolute change over a season.


def tasks():
    """Empty if the files are not there."""
    return json.loads((FOLDER / "tasks.json").read_text()) if FOLDER.is_dir() else []


def _scale(values, season):
    changes = np.abs(values[season:] - values[:-season])
    return np.nanmean(changes) if np.isfinite(changes).any() else 0.0


def windows(task, with_calendar=True):
    """Oldest first. Without the calendar, neither regressors nor holidays are sent."""
    table, horizon = pd.read_parquet(FOLDER / f"{task['name']}.parquet"), task["horizon"]
    times = pd.date_range(table.timestamp.min(), table.timestamp.max(), freq=task["frequency"])
    names = task["known_covariates"] * with_calendar
    has_holidays = with_calendar and task["country"] and task["frequency"] not in ("MS", "QS")
    panel = []
    for series_id, rows in table.groupby("id", observed=True):
        attributes = {name: str(rows[name].iloc[0]) for name in task["static"]}
        rows = rows.set_index("timestamp").reindex(times[times >= rows.timestamp.min()])
        regressors = rows[names].astype(float).ffill().bfill().fillna(0)
        panel.append((str(series_id), attributes, rows.target.to_numpy(float), regressors))
    for ahead in range(task["windows"] * horizon, 0, -horizon):
        series, actual, scales = [], [], []
        for series_id, attributes, values, regressors in panel:
            past = values[: max(len(values) - ahead, 0)]
            if np.isfinite(past).sum() < 3:
                continue
            n, columns = len(past), regressors.items()
            series.append(
                {
                    "id": series_id,
                    "values": np.where(np.isnan(past), None, past).tolist(),
                    "start": regressors.index[0].isoformat(),
                    "frequency": task["frequency"],
                    "attributes": attributes,
                    "regressors": {name: x.iloc[:n].tolist() for name, x in columns},
                    "future_regressors": {
                        name: x.iloc[n : n + horizon].tolist() for name, x in regressors.items()
                    },
                }
            )
            actual.append(values[n : n + horizon])
            scales.append(_scale(past, task["season"]))
        model = {"type": "auto"} | ({"holidays": task["country"]} if has_holidays else {})
        request = {"series": series, "horizon": horizon, "levels": LEVELS, "model": model}
        yield Window(request, np.array(actual), np.array(scales))


def quantiles_of(result):
    """The nine deciles, then the two bounds at 95%."""
    *inner, wide = result["forecast"]["intervals"]
    lower, upper = ([interval[side] for interval in inner] for side in ("lower", "upper"))
    rows = [*lower[::-1], result["forecast"]["point"], *upper, wide["lower"], wide["upper"]]
    return np.array(rows, float)


def series_losses(window, quantiles):
    """Twice each series' mean pinball loss, over its scale. NaN where it cannot be scored."""
    errors = window.actual[:, np.newaxis] - quantiles[:, :9]
    losses = 2 * np.maximum(QUANTILES * errors, (QUANTILES - 1) * errors).mean(axis=1)
    is_known = np.isfinite(window.actual)
    weights = is_known.sum(axis=1) * window.scales
    return np.where(is_known, losses, 0).sum(axis=1) / np.where(weights > 0, weights, np.nan)


def score(task, forecasts):
    """The loss over the seasonal naive's, and the share that the 95% intervals hold.

    `forecasts` holds each window with its quantiles, by series, quantile and step.
    """
    losses, held = [], []
    for window, quantiles in forecasts:
        losses.append(series_losses(window, quantiles))
        is_held = (quantiles[:, 9] <= window.actual) & (window.actual <= quantiles[:, 10])
        held.append(is_held[np.isfinite(window.actual)])
    loss = np.nanmean(np.concatenate(losses)) / task["seasonal_naive_quantile_loss"]
    return float(loss), float(np.concatenate(held).mean())
