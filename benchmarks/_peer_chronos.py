"""Chronos-2 on the panels named: one thread, with cross-learning and a flag for holidays.

It prints a line for each panel, with its loss, coverage and CPU seconds. Loading is left out.
"""

import json
import sys
import time

import holidays
import numpy as np
import pandas as pd

from app.forecasting.models.pooled.pretrained import load_network, network_input
from benchmarks._panel_tasks import QUANTILES, score, tasks, windows

CONTEXT_POINTS = 2_048
LEVELS = [*QUANTILES.ravel().tolist(), 0.025, 0.975]


def _holiday_flags(country, series, length):
    """Whether each step holds a holiday. A weekly step covers the seven days from its label."""
    times = pd.date_range(series["start"], periods=length, freq=series["frequency"]).normalize()
    known = holidays.country_holidays(country, years=range(times[0].year, times[-1].year + 2))
    dates, days = pd.DatetimeIndex(list(known)), 7 if series["frequency"].startswith("W") else 1
    return np.any([(times + pd.Timedelta(days=day)).isin(dates) for day in range(days)], axis=0)


def _inputs(request):
    for series in request["series"]:
        values, future = np.array(series["values"], float), series["future_regressors"]
        rows = [np.array(past + future[name]) for name, past in series["regressors"].items()]
        if country := request["model"].get("holidays"):
            rows.append(_holiday_flags(country, series, len(values) + request["horizon"]))
        yield network_input(values, rows)


def main(names):
    network = load_network("amazon/chronos-2", threads=1)
    for task in (task for task in tasks() if task["name"] in names):
        forecasts, seconds = [], 0.0
        for window in windows(task):
            inputs, started = list(_inputs(window.request)), time.process_time()
            tables, _ = network.predict_quantiles(
                inputs, task["horizon"], LEVELS, context_length=CONTEXT_POINTS, cross_learning=True
            )
            seconds += time.process_time() - started
            forecasts.append((window, np.array([table[0].double().numpy().T for table in tables])))
        print(json.dumps([task["name"], *score(task, forecasts), seconds]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
