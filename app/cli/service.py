"""The commands that run the service."""

import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import CannotStart

if TYPE_CHECKING:
    from app.settings import Settings

commands = typer.Typer()


def _prepare() -> "Settings":
    from app.settings import read_settings
    from app.telemetry import configure_logs

    settings = read_settings()
    configure_logs(settings.log_level)
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: sys.exit(0))  # Unwinds, so that every part stops.
    return settings


@contextmanager
def _opening(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise CannotStart(
            f"Cannot listen on {host} port {port}: {reason}. Choose another address."
        ) from error


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve the API and the console, and work on stored runs."""
    import structlog
    import uvicorn

    from app.api.access import is_loopback

    settings = _prepare()
    if not (settings.has_keys or is_loopback(host)):
        raise CannotStart(
            f"Without keys, anyone who reaches {host} could read and change everything. "
            "Set FORECASTD_API_KEYS, or leave --host at 127.0.0.1."
        )
    with _opening(host, port):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)

    from app.api.protocol import Protocol
    from app.server import create_app, running

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            parts.stopping.set()  # Those who wait for a run get their 202 now.
            await super().shutdown(sockets)

    with listener, running(settings) as parts:
        config = uvicorn.Config(
            create_app(parts),
            lifespan="off",
            http=Protocol,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # Longer than clients and proxies keep an idle connection, so that they close it first.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        address = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        structlog.get_logger().info("serving", url=f"http://{address}{settings.path_prefix}/")
        Server(config).run([listener])


@commands.command()
def worker(
    metrics_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve metrics on this loopback port.")
    ] = None,
) -> None:
    """Work on stored runs without serving the API."""
    import structlog
    from prometheus_client import start_http_server

    settings = _prepare()
    if not settings.threads:
        raise CannotStart("A worker with FORECASTD_THREADS=0 would do nothing. Give it threads.")
    if metrics_port:
        with _opening("127.0.0.1", metrics_port):
            start_http_server(metrics_port, "127.0.0.1")

    from app.server import running

    with running(settings):
        structlog.get_logger().info("working", threads=settings.threads)
        while True:
            signal.pause()


@commands.command()
def migrate() -> None:
    """Bring the database up to date. Serving does this too."""
    from app.store.database import Database
    from app.store.migrate import migrate

    migrate(Database(_prepare()))
    typer.echo("The database is up to date.")


@commands.command("compile")
def compile_kernels() -> None:
    """Compile the numerical kernels now, so that the first start is quick."""
    from app.forecasting.pipeline.warm_up import warm_up

    warm_up()


@commands.command()
def fetch_pretrained() -> None:
    """Download the pretrained network's weights from Hugging Face. The service never does."""
    from app.forecasting.models.pooled.pretrained import fetch
    from app.settings import read_settings

    print(f"The weights are in {fetch(read_settings().pretrained_model)}.")
