"""Forecast daily series with Prophet or MLForecast, with US holidays and intervals.

Standard input holds the first day, the horizon and the rows of values, as JSON. It prints the CPU
seconds and the point forecasts. Start-up and a warm-up are left out.
"""

import json
import logging
import os
import sys

import holidays
import numpy as np
import pandas as pd

logging.disable()


def prophet(days, rows, horizon):
    from prophet import Prophet

    def forecast(values):
        model = Prophet().add_country_holidays("US")
        model.fit(pd.DataFrame({"ds": days[:-horizon], "y": values}))
        return model.predict(pd.DataFrame({"ds": days[-horizon:]}))["yhat"].tolist()

    return [forecast(values) for values in rows]


def mlforecast(days, rows, horizon):
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import LocalStandardScaler
    from mlforecast.utils import PredictionIntervals

    table = pd.MultiIndex.from_product([range(len(rows)), days], names=["unique_id", "ds"])
    table = table.to_frame(index=False)
    table["holiday"] = table.ds.isin(pd.DatetimeIndex(list(holidays.US(years=set(days.year))))) * 1
    is_past = table.ds < days[-horizon]
    model = MLForecast(
        LGBMRegressor(n_jobs=1, verbosity=-1),
        freq="D",
        lags=[1, 7, 14, 28],
        lag_transforms={1: [RollingMean(7), RollingMean(28)]},
        date_features=["dayofweek", "dayofyear"],
        target_transforms=[LocalStandardScaler()],
    )
    intervals = PredictionIntervals(h=horizon)
    model.fit(
        table[is_past].assign(y=np.ravel(rows)), static_features=[], prediction_intervals=intervals
    )
    points = model.predict(horizon, X_df=table[~is_past], level=[80, 95])["LGBMRegressor"]
    return points.to_numpy().reshape(len(rows), horizon).tolist()


def cpu_seconds():
    return sum(os.times()[:4])  # Prophet fits in a child process.


forecast, (start, horizon, rows) = globals()[sys.argv[1].lower()], json.load(sys.stdin)
days = pd.date_range(start, periods=len(rows[0]) + horizon)
forecast(days, rows[:1], horizon)
started = cpu_seconds()
points = forecast(days, rows, horizon)
print(json.dumps([cpu_seconds() - started, points]))
