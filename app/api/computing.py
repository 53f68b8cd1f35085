"""Running a caller's computation away from the event loop."""

from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from app.forecasting.budget import Budget

Outcome = TypeVar("Outcome")


async def compute(request: Request, work: Callable[[Budget], Outcome]) -> Outcome:
    """Every route that computes for long goes through here."""
    return await run_in_threadpool(work, Budget(request.app.state.parts.settings))
