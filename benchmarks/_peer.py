"""Forecast each line of standard input with a peer. Prints the CPU seconds, then the forecasts.

A line holds a series, and after a semicolon the past and future of its regressor, if it has one.
"""

import json
import sys
import time
import warnings

import numpy as np

warnings.simplefilter("ignore")
library, name, season, horizon = *sys.argv[1:3], *map(int, sys.argv[3:])


def pmdarima(values, _):
    from pmdarima import auto_arima

    model = auto_arima(values, m=season, error_action="ignore")
    (point, inner), (_, outer) = (model.predict(horizon, None, True, a) for a in (0.2, 0.05))
    return [point, *inner.T, *outer.T]


def statsmodels(values, _):
    from statsmodels.tsa.ar_model import ar_select_order

    fitted = ar_select_order(values, season + 1).model.fit()
    ahead = fitted.get_prediction(len(values), len(values) + horizon - 1)
    return [ahead.predicted_mean, *ahead.conf_int(0.2).T, *ahead.conf_int(0.05).T]


def statsforecast(values, regressor):
    from statsforecast import models

    if name == "TSB":  # It has no intervals of its own.
        return [models.TSB(0.1, 0.1).forecast(values, horizon)["mean"]] * 5
    options = {
        "ARIMA": {"order": (0, 1, 1), "seasonal_order": (0, 1, 1), "season_length": season},
        "Naive": {},
        "RandomWalkWithDrift": {},
    }.get(name, {"season_length": season})
    columns = np.split(regressor[:, np.newaxis], [len(values)]) if len(regressor) else ()
    found = getattr(models, name)(**options).forecast(values, horizon, *columns, level=[80, 95])
    return [found[key] for key in ("mean", "lo-80", "hi-80", "lo-95", "hi-95")]


forecast = globals()[library.lower()]
series = [[np.array(part.split(), float) for part in line.split(";")] for line in sys.stdin]
forecast(series[0][0][: max(3 * season + 4, 14)], ())
started = time.process_time()
forecasts = [forecast(*parts) for parts in series]
print(time.process_time() - started)
for rows in forecasts:
    print(json.dumps(np.array(rows).tolist()))
