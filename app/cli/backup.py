"""The command that copies a SQLite database while it is in use."""

from pathlib import Path

import typer

commands = typer.Typer()


@commands.command()
def backup(file: Path) -> None:
    """Copy the SQLite database to a new FILE, whole and consistent, even while it is serving."""
    from app.settings import read_settings
    from app.store.backup import back_up

    back_up(read_settings(), file)
    typer.echo(f"The database is saved in {file}.")
