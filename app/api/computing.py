"""Running a caller's computation away from the event loop, a bounded number at a time."""

import asyncio
import contextvars
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from app.errors import Overloaded
from app.forecasting.budget import Budget
from app.settings import Settings
from app.telemetry import CALLS

Outcome = TypeVar("Outcome")

MAX_WAIT_SECONDS = 30


class Computations:
    """Threads apart from those that read the database, so that reads never wait behind fits."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(settings.max_running_calls, "call")
        self._admitted, most = 0, settings.max_running_calls
        CALLS.labels("running").set_function(lambda: min(self._admitted, most))
        CALLS.labels("waiting").set_function(lambda: max(self._admitted - most, 0))

    async def run(self, request: Request, work: Callable[[Budget], Outcome]) -> Outcome:
        settings = self._settings
        if self._admitted >= settings.max_running_calls + settings.max_waiting_calls:
            raise self._overloaded()
        budget = Budget(settings)  # Waiting counts towards the time of a call.
        job = self._threads.submit(contextvars.copy_context().run, _freeing_on_error, work, budget)
        outcome, departure = asyncio.wrap_future(job), asyncio.create_task(_departure(request))
        self._admitted += 1
        try:
            either = (outcome, departure)
            await asyncio.wait(either, timeout=MAX_WAIT_SECONDS, return_when="FIRST_COMPLETED")
            if not departure.done() and job.cancel():  # Only one that has not begun can be.
                raise self._overloaded()
            if not outcome.done():
                await asyncio.wait(either, return_when="FIRST_COMPLETED")
            if not outcome.done():
                raise ClientDisconnect
            return outcome.result()
        finally:
            budget.cancel()
            departure.cancel()
            outcome.cancel()
            self._admitted -= 1

    def _overloaded(self) -> Overloaded:
        return Overloaded(
            f"The service is busy: it computes {self._settings.max_running_calls} calls at once "
            f"(FORECASTD_MAX_RUNNING_CALLS), and {self._settings.max_waiting_calls} more "
            f"(FORECASTD_MAX_WAITING_CALLS) may wait up to {MAX_WAIT_SECONDS} s. Try again shortly."
        )


def _freeing_on_error(work: Callable[[Budget], Outcome], budget: Budget) -> Outcome:
    """An error's frames would hold a refused file's data until the next full garbage collection."""
    try:
        return work(budget)
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def compute(request: Request, work: Callable[[Budget], Outcome]) -> Outcome:
    """Every route that computes for long goes through here, once its body has been read.

    The budget ends when the caller disconnects, and with this call.
    """
    computations: Computations = request.app.state.computations
    return await computations.run(request, work)
