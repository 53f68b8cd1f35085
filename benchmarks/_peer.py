"""Forecast each line of standard input with a peer. Prints the CPU seconds, then the forecasts."""

import json
import sys
import time
import warnings

import numpy as np

warnings.simplefilter("ignore")
name, season, horizon = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])


def forecast(values):
    if name == "pmdarima":
        from pmdarima import auto_arima

        model = auto_arima(values, m=season, error_action="ignore")
        (point, inner), (_, outer) = (model.predict(horizon, None, True, a) for a in (0.2, 0.05))
        return [point, *inner.T, *outer.T]
    from statsforecast import models

    found = getattr(models, name)(season_length=season).forecast(values, horizon, level=[80, 95])
    return [found[key] for key in ("mean", "lo-80", "hi-80", "lo-95", "hi-95")]


series = [np.array(line.split(), float) for line in sys.stdin]
forecast(series[0][: max(2 * season + 4, 14)])
started = time.process_time()
forecasts = [forecast(values) for values in series]
print(time.process_time() - started)
for rows in forecasts:
    print(json.dumps(np.array(rows).tolist()))
