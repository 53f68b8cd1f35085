"""Print the CPU seconds and the MAE of StatsForecast's backtest of the series on standard input."""

import json
import sys
import time
import warnings

import pandas as pd
from statsforecast import StatsForecast, models

warnings.simplefilter("ignore")
request = json.load(sys.stdin)
(spec,) = request["models"]
model = models.ARIMA(tuple(spec["order"])) if spec["type"] == "sarimax" else models.Naive()
forecaster = StatsForecast([model, models.SeasonalNaive(spec["season_length"])], freq=1)
table = pd.DataFrame(
    (series_id, step, value)
    for series_id, series in enumerate(request["series"])
    for step, value in enumerate(series["values"])
).set_axis(["unique_id", "ds", "y"], axis=1)

forecaster.cross_validation(request["horizon"], table, n_windows=1, level=[80, 95])
started = time.process_time()
folds = forecaster.cross_validation(request["horizon"], table, request["windows"], level=[80, 95])
print(time.process_time() - started, (folds[model.alias] - folds["y"]).abs().mean())
