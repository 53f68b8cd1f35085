"""Logs and metrics. Neither ever holds a key, a secret or users' data."""

import logging
import sys
import traceback
from collections import Counter as Tally
from collections.abc import Iterable

import structlog
from prometheus_client import Counter, Gauge, Histogram
from structlog.typing import EventDict, Processor

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 600)

REQUESTS = Counter("forecastd_requests", "Requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram(
    "forecastd_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS
)
CALLS = Gauge("forecastd_calls", "Computing calls that are running or waiting.", ["state"])
FITS = Counter("forecastd_fits", "Series worked on, by outcome.", ["source", "outcome"])
TRANSFERS = Counter("forecastd_transfers", "Pulls and publications that ended.", ["kind", "status"])
QUEUED_RUNS = Gauge("forecastd_queue_runs", "Unfinished runs and backtests.", ["status"])
QUEUED_SERIES = Gauge("forecastd_queue_series", "Series that unfinished runs have yet to do.")
SCHEDULE_LAG = Histogram(
    "forecastd_schedule_lag_seconds", "How long after its time a schedule fired.", buckets=_SECONDS
)


def count_fits(source: str, outcomes: Iterable[str]) -> None:
    """`source` is "call" or "run", and an outcome is the status of a result."""
    for outcome, count in Tally(outcomes).items():
        FITS.labels(source, outcome).inc(count)


def _describe_exception(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Log an exception's type and frames. Its message may quote users' data, so it is left out."""
    info = event.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(error, BaseException):
        event["error"] = f"{type(error).__module__}.{type(error).__qualname__}"
        event["frames"] = [
            f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
    return event


def configure_logs(level: str) -> None:
    """One line for each event on standard error: JSON, or columns on a terminal."""
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _describe_exception,
    ]
    render: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(repr_native_str=True, pad_event_to=16)
    structlog.configure(
        processors=[*processors, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            render, foreign_pre_chain=[structlog.stdlib.add_logger_name, *processors]
        )
    )
    # Below warnings, libraries log addresses and values.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # DBOS adds a handler with a format of its own unless it finds one.
    logging.getLogger("dbos").handlers, logging.getLogger("dbos").propagate = [handler], False
    # The form parser's warnings quote the body, and the caller is told of the fault anyway.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    # These name the host of a connection that broke, which we report in our own words.
    for name in ("psycopg", "sqlalchemy.pool"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
