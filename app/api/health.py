"""Health checks, which need no key, and metrics."""

import math
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from app.api.context import Service
from app.errors import Unavailable
from app.schemas.runs import UNFINISHED
from app.store.runs import backlog
from app.telemetry import QUEUED_RUNS, QUEUED_SERIES

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: Literal["ok", "ready"]


@router.get("/healthz")
async def check_health() -> Health:
    """Say that the process lives."""
    return Health(status="ok")


@router.get("/readyz")
def check_readiness(service: Service) -> Health:
    """Say that the database answers and the kernels are compiled."""
    if not service.kernels_ready.is_set():
        raise Unavailable("The kernels are still being compiled.", code="not_ready")
    service.database.ping()
    return Health(status="ready")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Service) -> Response:
    """Give this process's metrics and the depth of the shared queue, for Prometheus."""
    try:
        with service.database.read() as connection:
            runs, series = backlog(connection)
    except Unavailable:  # An outage is when the other metrics are wanted most.
        runs, series = dict.fromkeys(UNFINISHED, math.nan), math.nan
    for status in UNFINISHED:
        QUEUED_RUNS.labels(status).set(runs.get(status, 0))
    QUEUED_SERIES.set(series)
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
