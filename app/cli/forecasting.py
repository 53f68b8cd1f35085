"""The work of the `forecast` command. Tables go to standard output, and the rest to the error."""

import gc
import math
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Literal, TypeVar, get_args

import numpy as np
from pydantic import TypeAdapter, ValidationError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from app.charts import ImageFormat
from app.errors import ForecastdError, InvalidInput, NotFound
from app.exports.tables import check_fits, column_names, to_table, write_table
from app.forecasting.budget import Budget
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import Outcome, forecast_batch
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.pipeline.warm_up import warm_up
from app.forecasting.results import Result
from app.forecasting.series.series import Series, quoted
from app.ingest.reader import read_series
from app.schemas.common import Levels
from app.schemas.encoding import to_json
from app.schemas.forecasts import TableFormat, on_commas, parse_spec
from app.schemas.reading import Reading, ReadingOptions
from app.schemas.validation import invalid_input
from app.services.calls import check_forecast_options
from app.settings import Settings, read_settings

Kind = TypeVar("Kind", bound=str)

_SHOWN_SERIES, _SHOWN_NOTES, _BATCH = 20, 10, 1_000
_OPTION = re.compile(rf"`({'|'.join(ReadingOptions.model_fields)})(?:=(\w+))?`")


def forecast_file(
    source: IO[bytes],
    options: Mapping[str, object],
    model: str | None,
    horizon: int,
    levels: str,
    ids: Sequence[str],
    output: Path | None,
    plot: Path | None,
) -> None:
    settings, spec = read_settings(), parse_spec(model)
    try:
        percentages = TypeAdapter(dict[str, Levels]).validate_python(
            {"levels": on_commas([levels])}
        )
        reading_options = ReadingOptions.model_validate(options)
    except ValidationError as error:
        raise invalid_input(error.errors()) from error
    forecast_options = ForecastOptions(horizon, tuple(percentages["levels"]))
    check_forecast_options(forecast_options, settings)
    is_piped = output == Path("-")
    kinds: list[TableFormat | Literal["json"]] = [*get_args(TableFormat), "json"]
    kind = _kind(output, kinds) if output and not is_piped else None
    image: ImageFormat | None = _kind(plot, get_args(ImageFormat)) if plot else None
    try:
        series, reading = read_series(source, reading_options, settings)
    except InvalidInput as error:
        raise InvalidInput(_printable(_with_flags(error.message)), code=error.code) from error
    _describe(reading, len(series))
    if unknown := sorted(set(ids) - {item.id for item in series}):
        some = quoted([item.id for item in series[:10]])
        raise NotFound(f"The file has no series {quoted(unknown)}. Its first are {some}.")
    series = [item for item in series if not ids or item.id in ids]
    if kind == "xlsx":
        check_fits(kind, len(series) * horizon)
    results = _forecast_all(spec, series, forecast_options, settings)
    batches = (results[start : start + _BATCH] for start in range(0, len(results), _BATCH))
    try:
        if is_piped:
            write_table("csv", batches, forecast_options.levels, sys.stdout.buffer)
        elif output and kind == "json":
            output.write_bytes(to_json({"results": results, "reading": reading.model_dump()}))
        elif output and kind and kind != "json":
            with output.open("wb") as file:
                write_table(kind, batches, forecast_options.levels, file)
        else:
            _print_results(results, forecast_options.levels)
        if plot and image:
            from app.charts.forecast import forecast_chart

            item, result = next(p for p in zip(series, results, strict=True) if "forecast" in p[1])
            plot.write_bytes(forecast_chart(item, result, image))
            _tell([f"Drew {item.id!r} in {plot}." + " --id picks another." * (len(series) > 1)])
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ForecastdError(f"Could not write {error.filename}: {error.strerror}.") from error
    if kind:
        _tell([f"Wrote {len(results):,} series to {output}."])


def _kind(path: Path, kinds: Sequence[Kind]) -> Kind:
    """Checked before the work, which may be long."""
    if not path.parent.is_dir():
        raise InvalidInput(f"Could not write {path}: there is no folder {path.parent}.")
    for kind in kinds:
        if path.suffix.lower() == f".{kind}":
            return kind
    raise InvalidInput(f"Expected a name that ends in .{', .'.join(kinds)}, but got {path.name!r}.")


def _with_flags(message: str) -> str:
    return _OPTION.sub(lambda m: f"--{m[1].replace('_', '-')}{f' {m[2]}' if m[2] else ''}", message)


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _tell(notes: Sequence[str], total: int = 0) -> None:
    for note in notes[:_SHOWN_NOTES]:
        print(_printable(note), file=sys.stderr)
    if (more := max(total, len(notes)) - _SHOWN_NOTES) > 0:
        print(f"... and {more:,} more, which --output NAME.json lists.", file=sys.stderr)


def _describe(reading: Reading, count: int) -> None:
    span = "without time"
    if reading.first_timestamp:
        span = f"from {reading.first_timestamp} to {reading.last_timestamp}"
        span += f", frequency {reading.frequency}" if reading.frequency else ""
    notes = [f"Read {count:,} series {span}."]
    if ignored := [column.name for column in reading.columns if column.role == "ignored"]:
        notes.append(f"Did not use the columns {quoted(ignored[:20])}.")
    _tell(notes)
    _tell([_with_flags(repair.message) for repair in reading.repairs], reading.repair_count)
    skipped = [f"Skipped row {r.row}. {r.reason} {r.text[:60]}" for r in reading.skipped_rows]
    _tell(skipped, reading.skipped_row_count)


def _forecast_all(
    spec: Spec, series: Sequence[Series], forecast_options: ForecastOptions, settings: Settings
) -> list[Result]:
    threadpool_limits(1)
    budget, console = Budget(settings, math.inf), Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Preparing the models", total=None)
        warm_up()  # Compiling, the first time, must not count against a series' time.
        gc.freeze()  # What Numba has loaded stays to the end.
        bar.update(task, description="Forecasting", total=len(series))

        def count(_: Outcome) -> bool:
            bar.advance(task)
            return True

        outcomes = forecast_batch(
            spec, series, forecast_options, budget, threads=settings.call_threads, keep_going=count
        )
    results = [outcome.result for outcome in outcomes]
    errors = [f"{r['id']!r} failed: {r['error']['message']}" for r in results if "error" in r]
    if len(errors) == len(results):
        raise InvalidInput(_printable(errors[0]))
    _tell(errors)
    _tell([f"{r['id']!r}: {warning['message']}" for r in results for warning in r["warnings"]])
    return results


def _print_results(results: Sequence[Result], levels: Sequence[float]) -> None:
    shown = [result for result in results if "forecast" in result]
    for result in shown[:_SHOWN_SERIES]:
        table, names = to_table([result], levels), column_names(levels)[3:-1]
        numbers = np.array([table[name].to_numpy() for name in names])
        # Five digits of the largest number, so that the decimal points line up.
        places = max(4 - math.floor(math.log10(np.nanmax(np.abs(numbers), initial=0) or 1)), 0)
        time = "step" if table["timestamp"].null_count else "timestamp"
        columns = [[time, *map(str, table[time].to_pylist())]]
        for name, column in zip(names, numbers, strict=True):
            columns.append([name, *("" if np.isnan(n) else f"{n:,.{places}f}" for n in column)])
        widths = [max(map(len, column)) for column in columns]
        print(_printable(f"{result['id']}: {result['model']['name']}"))
        for row in zip(*columns, strict=True):
            print("  ".join(map(str.rjust, row, widths)))
        print()
    if len(shown) > _SHOWN_SERIES:
        _tell([f"Showed {_SHOWN_SERIES} of {len(shown):,} series. --output writes them all."])
