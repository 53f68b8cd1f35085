"""The commands that run the service."""

import typer

commands = typer.Typer()


@commands.command()
def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve the API, and work on stored runs."""
    import uvicorn

    from app.server import create_app
    from app.settings import Settings

    uvicorn.run(create_app(Settings()), host=host, port=port, access_log=False)


@commands.command()
def worker() -> None:
    """Work on stored runs without serving the API."""
    import signal
    import threading

    from app.server import running
    from app.settings import Settings

    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    with running(Settings()):
        stopping.wait()


@commands.command()
def migrate() -> None:
    """Bring the database up to date. Serving does this too."""
    from app.settings import Settings
    from app.store.database import Database
    from app.store.migrate import migrate

    migrate(Database(Settings()))


@commands.command("compile")
def compile_kernels() -> None:
    """Compile the numerical kernels now, so that the first start is quick."""
    from app.forecasting.warm_up import warm_up

    warm_up()
