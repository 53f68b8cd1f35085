"""Builds the application. This is the only place that wires the parts together."""

import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.concurrency import contextmanager_in_threadpool
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from app.api import (
    accuracy,
    backtests,
    datasets,
    diagnoses,
    files,
    forecasts,
    health,
    models,
    observations,
    plots,
    runs,
    schedules,
    webhooks,
)
from app.api.context import Parts
from app.api.problems import add_problem_handlers
from app.forecasting.warm_up import warm_up
from app.jobs.engine import JobEngine
from app.settings import Settings
from app.store.database import Database
from app.store.migrate import migrate

ROUTES = (
    forecasts,
    files,
    diagnoses,
    datasets,
    observations,
    models,
    runs,
    backtests,
    accuracy,
    schedules,
    webhooks,
    plots,
    health,
)


@contextmanager
def running(settings: Settings) -> Iterator[Parts]:
    """The database and the job engine, started: all that a worker is."""
    threadpool_limits(1)  # The cores are shared out by series, so BLAS must not claim them too.
    database, kernels_ready = Database(settings), threading.Event()
    migrate(database)
    engine = JobEngine(settings, database)

    def compile_kernels() -> None:
        warm_up()
        kernels_ready.set()

    threading.Thread(target=compile_kernels, daemon=True).start()
    engine.start()
    try:
        yield Parts(settings, database, engine, kernels_ready)
    finally:
        engine.stop()
        database.close()


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with contextmanager_in_threadpool(running(settings)) as app.state.parts:
            yield

    app = FastAPIOffline(
        title="forecastd",
        version=version("forecastd"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        max_body_size=settings.max_body_bytes,
        lifespan=lifespan,
    )
    add_problem_handlers(app)
    for module in ROUTES:
        app.include_router(module.router)
    return app
