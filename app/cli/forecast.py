"""Forecasting a file without a server."""

import typer

commands = typer.Typer()
