"""Builds the application. This is the only place that wires the parts together."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from threadpoolctl import threadpool_limits

from app.allocator import releasing_memory
from app.api import (
    accuracy,
    alerts,
    backtests,
    connections,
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
    sources,
    webhooks,
)
from app.api.computing import Computations
from app.api.context import Parts
from app.api.document import add_document
from app.api.downloads import download_routes
from app.api.middleware import Envelope, Gate
from app.api.problems import add_problem_handlers
from app.api.tables import MEDIA_TYPES
from app.api.tour import DESCRIPTION
from app.connectors.registry import Registry
from app.forecasting.pipeline.warm_up import warm_up
from app.jobs.engine import JobEngine
from app.settings import Settings
from app.store.database import Database
from app.store.migrate import migrate
from app.web.pages import add_pages

# Under each tag, Swagger UI shows the routes in this order.
ROUTES = (
    datasets,
    models,
    forecasts,
    files,
    observations,
    diagnoses,
    runs,
    backtests,
    accuracy,
    alerts,
    schedules,
    webhooks,
    connections,
    sources,
    plots,
    health,
)


@contextmanager
def running(settings: Settings) -> Iterator[Parts]:
    """The database and the job engine, started: all that a worker is."""
    Registry(settings)  # A wrong address stops the start, rather than a run at night.
    threadpool_limits(1)  # The cores are shared out by series, so BLAS must not claim them too.
    # A quick request needs the GIL a dozen times, and by default waits 5 ms for it each time.
    sys.setswitchinterval(0.001)
    # A large request makes millions of objects, and by default all are walked again and again.
    gc.set_threshold(50_000, 20, 10)
    kernels_ready = threading.Event()

    def compile_kernels() -> None:
        warm_up()
        gc.freeze()  # Otherwise each full collection stops every thread to walk the libraries.
        kernels_ready.set()

    with releasing_memory(arenas=settings.call_threads), closing(Database(settings)) as database:
        migrate(database)
        engine = JobEngine(settings, database, kernels_ready)
        threading.Thread(target=compile_kernels, daemon=True).start()
        engine.start()
        try:
            yield Parts(settings, database, engine, kernels_ready)
        finally:
            engine.stop()


def create_app(parts: Parts) -> FastAPI:
    settings = parts.settings
    app = FastAPI(
        title="forecastd",
        version=version("forecastd"),
        description=DESCRIPTION,
        openapi_url=None,
        servers=[{"url": settings.path_prefix}] if settings.path_prefix else None,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        # Left on, variables in the environment could make FastAPI export requests elsewhere.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.parts, app.state.computations = parts, Computations(settings)
    add_problem_handlers(app)
    routers = [module.router for module in ROUTES]
    for router in [*routers, download_routes(routers)]:
        app.include_router(router)
    add_document(app, has_keys=settings.has_keys)
    add_pages(app)

    # From the inside out. Higher levels of gzip cost several times as much and save a tenth more.
    packed = ("image/png", MEDIA_TYPES["xlsx"], MEDIA_TYPES["parquet"])
    app.add_middleware(
        GZipMiddleware, minimum_size=4_000, compresslevel=1, exclude_content_types=packed
    )
    app.add_middleware(Gate, settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Idempotency-Key", "X-Request-ID"],
            expose_headers=[
                "Content-Disposition",
                "Location",
                "Retry-After",
                "X-Failed-Series",
                "X-Request-ID",
            ],
        )
    app.add_middleware(Envelope, settings.path_prefix)
    return app
