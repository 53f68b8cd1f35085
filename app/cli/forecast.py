"""Forecasting a file without a server."""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

commands = typer.Typer()


def _option(text: str, metavar: str = "TEXT") -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


@commands.command()
def forecast(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(
            metavar="FILE", help="CSV, xlsx, xls, ods, Parquet or JSON; - for standard input."
        ),
    ],
    horizon: Annotated[int, typer.Option(min=1, metavar="N", help="How many steps to forecast.")],
    model: Annotated[str | None, _option("A type such as ets, or a spec as JSON.", "SPEC")] = None,
    levels: Annotated[str, typer.Option(help="Interval levels, as percentages.")] = "80,95",
    quantiles: Annotated[str, _option("Quantiles to add, such as 0.5,0.95.")] = "",
    cumulative: Annotated[
        bool, typer.Option("--cumulative", help="The sum through each step.")
    ] = False,
    aggregate: Annotated[str | None, _option("Sums by a slower frequency, such as MS.")] = None,
    above: Annotated[float | None, _option("The chance of rising above it.", "NUMBER")] = None,
    below: Annotated[float | None, _option("The chance of falling below it.", "NUMBER")] = None,
    paths: Annotated[int, _option("So many sample futures, in JSON.", "N")] = 0,
    history: Annotated[int, _option("So many past values before each forecast.", "N")] = 0,
    include: Annotated[str, _option("Further parts, such as components.", "NAMES")] = "",
    groups: Annotated[
        str | None, _option('Groups that add up, such as {"store": ["store"]}.', "JSON")
    ] = None,
    group: Annotated[str | None, _option("Show these groups, not the series.", "NAME")] = None,
    output: Annotated[
        Path | None, _option("Write .csv, .xlsx, .parquet or .json; - prints CSV.", "PATH")
    ] = None,
    plot: Annotated[Path | None, _option("Draw a series as .png or .svg.", "PATH")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Only this series. May be repeated.")
    ] = None,
    time_column: Annotated[str | None, _option("Its name, several, or none.", "NAME")] = None,
    value_columns: Annotated[str, _option("By default, all numeric ones.", "NAMES")] = "",
    id_columns: Annotated[str, _option("What tells the series apart, or none.", "NAMES")] = "",
    regressor_columns: Annotated[str, _option("Text columns become dummies.", "NAMES")] = "",
    attribute_columns: Annotated[str, _option("What describes a series, or none.", "NAMES")] = "",
    frequency: Annotated[str | None, _option("A pandas alias such as D, W or MS.")] = None,
    timezone: Annotated[str | None, _option("An IANA name.")] = None,
    date_format: Annotated[str | None, _option("A pattern such as %d/%m/%Y.")] = None,
    decimal: Annotated[str | None, _option("The decimal mark.", "[.|,]")] = None,
    encoding: Annotated[str | None, _option("Such as cp1252.")] = None,
    sheet: Annotated[str | None, _option("A name, or a number from 1.")] = None,
    duplicates: Annotated[
        str | None, _option("For rows in the same period.", "[error|sum|mean|last]")
    ] = None,
    gaps: Annotated[str | None, _option("For periods without a value.", "[unknown|zero]")] = None,
    bad_dates: Annotated[str | None, _option("For unreadable dates.", "[error|skip]")] = None,
    partial_periods: Annotated[
        str | None, _option("For a first or last period summed in part.", "[drop|keep]")
    ] = None,
) -> None:
    """Forecast the series in a file, without a server."""
    # Collecting garbage among the libraries, as they load and at exit, would take half a second.
    gc.disable()
    from app.cli.forecasting import forecast_file

    gc.freeze()
    gc.enable()

    reading = {
        "time_column": time_column,
        "value_columns": [value_columns],
        "id_columns": [id_columns],
        "regressor_columns": [regressor_columns],
        "attribute_columns": [attribute_columns],
        "frequency": frequency,
        "timezone": timezone,
        "date_format": date_format,
        "decimal": decimal,
        "encoding": encoding,
        "sheet": sheet,
        "duplicates": duplicates,
        "gaps": gaps,
        "bad_dates": bad_dates,
        "partial_periods": partial_periods,
    }
    asked = {
        "horizon": horizon,
        "model": model,
        "levels": [levels],
        "quantiles": [quantiles],
        "cumulative": cumulative,
        "aggregate": aggregate,
        "above": above,
        "below": below,
        "paths": paths,
        "history": history,
        "include": [include],
        "groups": groups,
    }
    for path in (output, plot):
        if path and path.exists() and Path(file.name).exists() and path.samefile(file.name):
            raise typer.BadParameter(f"{path} is the input, which would be overwritten.")
    forecast_file(file, reading, asked, ids or [], group, output, plot)
