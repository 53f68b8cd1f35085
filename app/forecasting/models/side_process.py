"""Running a library's code in a worker process.

pmdarima and statsmodels hold the GIL and cannot be interrupted. In a process of their own they
block nobody, and the time limit holds for them.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from app.errors import ForecastdError, InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.processes import IdleProcesses, ProcessDied

Outcome = TypeVar("Outcome")

_idle = IdleProcesses()


def _attempt(function: Callable[..., Outcome], *arguments: Any) -> Outcome | InvalidInput:
    try:
        return function(*arguments)
    except Exception as error:
        return InvalidInput(
            f"The library could not fit this series ({type(error).__name__}: {error}). "
            "Try the native estimator.",
            code="estimator_failed",
        )


def run_aside(budget: Budget, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    try:
        outcome: Outcome | InvalidInput = _idle.call(budget, _attempt, function, *arguments)
    except ProcessDied as error:
        raise ForecastdError("The estimator's process died.", code="estimator_failed") from error
    if isinstance(outcome, InvalidInput):
        raise outcome
    return outcome
