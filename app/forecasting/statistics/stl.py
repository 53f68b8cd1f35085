"""statsmodels' STL. It holds the GIL and cannot be interrupted, so long series go to a process."""

import math

from app.errors import ForecastdError
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.processes import IdleProcesses, ProcessDied

EXACT_STL_WORK = 20_000  # Points times season. Past it, STL interpolates as its authors advise.
LONGEST_IN_PROCESS = 50_000  # So many points keep every other thread waiting for up to 0.1 s.

_idle = IdleProcesses()


def trend_and_season(
    values: Floats, period: int, window: int, budget: Budget
) -> tuple[Floats, Floats]:
    """`window` is the number of cycles that the season is smoothed over."""
    budget.check()
    if len(values) <= LONGEST_IN_PROCESS:
        return _fit(values, period, window)
    try:
        return _idle.call(budget, _fit, values, period, window)
    except ProcessDied as error:
        message = "The process that decomposes long series died."
        raise ForecastdError(message, code="estimator_failed") from error


def _fit(values: Floats, period: int, window: int) -> tuple[Floats, Floats]:
    from statsmodels.tsa.seasonal import STL

    is_exact = len(values) * period <= EXACT_STL_WORK
    jump = 1 if is_exact else math.ceil(period / 6)
    smoother = STL(values, period, window, trend_jump=jump, low_pass_jump=jump)
    found = smoother.fit(inner_iter=5 if is_exact else 2)
    return found.trend, found.seasonal
