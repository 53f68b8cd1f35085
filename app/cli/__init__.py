"""The command line. Commands import what they need when they run, so that --help is instant."""

import sys

import typer

from app.cli import backup, forecast, service
from app.errors import ForecastdError

commands = typer.Typer(
    help="A self-hosted forecasting service.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
commands.add_typer(service.commands)
commands.add_typer(backup.commands)
commands.add_typer(forecast.commands)


def main() -> None:
    try:
        commands()
    except ForecastdError as error:
        sys.exit(f"forecastd: {error.message}")
