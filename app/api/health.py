"""Health checks. They need no key."""

from fastapi import APIRouter
from sqlalchemy import select

from app.api.context import Service
from app.errors import Unavailable

router = APIRouter(tags=["Operations"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """Say that the process lives."""
    return {"status": "ok"}


@router.get("/readyz")
def check_readiness(service: Service) -> dict[str, str]:
    """Say that the database answers and the kernels are compiled."""
    if not service.kernels_ready.is_set():
        raise Unavailable("The kernels are still being compiled.", code="not_ready")
    with service.database.read() as connection:
        connection.execute(select(1))
    return {"status": "ready"}
