"""Running a function in a process that can be ended.

pmdarima and statsmodels hold the GIL and cannot be interrupted. In a process of their own they
block nobody, and the time limit holds for them.
"""

import multiprocessing
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from app.errors import ForecastdError, InvalidInput
from app.forecasting.budget import Budget

Outcome = TypeVar("Outcome")

IDLE_SECONDS = 60  # Starting one takes seconds, so it waits this long for more work.


def _serve(pipe: Connection) -> None:
    import warnings

    from threadpoolctl import threadpool_limits

    warnings.simplefilter("ignore")
    try:
        while pipe.poll(IDLE_SECONDS):
            function, arguments = pipe.recv()
            with threadpool_limits(1):
                try:
                    pipe.send((True, function(*arguments)))
                except Exception as error:
                    pipe.send((False, f"{type(error).__name__}: {error}"))
    except (EOFError, OSError, KeyboardInterrupt):
        return  # The service has stopped.


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


_idle: list[_Worker] = []
_lock = threading.Lock()


def run_aside(budget: Budget, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    with _lock:
        reused = _idle.pop() if _idle else None
    worker = reused or _Worker()
    try:
        worker.pipe.send((function, arguments))
        while not worker.pipe.poll(0.05):
            budget.check()
        has_succeeded, outcome = worker.pipe.recv()
    except (EOFError, OSError) as error:
        worker.end()
        if reused:  # It had left after its idle time.
            return run_aside(budget, function, *arguments)
        raise ForecastdError("The estimator's process died.", code="estimator_failed") from error
    except BaseException:
        worker.end()
        raise
    with _lock:
        _idle.append(worker)
    if not has_succeeded:
        raise InvalidInput(
            f"The library could not fit this series ({outcome}). Try the native estimator.",
            code="estimator_failed",
        )
    result: Outcome = outcome
    return result
