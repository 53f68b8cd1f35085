"""The work of the `forecast` command. Tables go to standard output, and the rest to the error."""

import gc
import math
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Literal, TypeVar, get_args

from pydantic import ValidationError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from app.charts import ImageFormat
from app.errors import ForecastdError, InvalidInput, NotFound
from app.exports.forecast_table import ForecastTable, check_table_options
from app.exports.tables import check_fits, write_table
from app.forecasting.budget import Budget
from app.forecasting.groups.alignment import Extent, common_span
from app.forecasting.groups.call import forecast_with_groups
from app.forecasting.groups.hierarchy import Groupings, check_group, summed_groups
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import Outcome
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.pipeline.warm_up import warm_up
from app.forecasting.results import Result
from app.forecasting.series.series import Series, quoted
from app.ingest.reader import read_series
from app.schemas.encoding import to_json
from app.schemas.forecasts import FileFormat, ForecastForm
from app.schemas.reading import Reading, ReadingOptions
from app.schemas.validation import invalid_input
from app.services.calls import check_forecast_options
from app.settings import Settings, read_settings

Kind = TypeVar("Kind", bound=str)
Item = TypeVar("Item")

_SHOWN_SERIES, _SHOWN_NOTES = 20, 10
_OUTPUTS: list[Literal[FileFormat, "json"]] = [*get_args(FileFormat), "json"]
_OPTION = re.compile(rf"`({'|'.join(ReadingOptions.model_fields)})(?:=(\w+))?`")


def forecast_file(
    source: IO[bytes],
    options: Mapping[str, object],
    asked: Mapping[str, object],
    ids: Sequence[str],
    group: str | None,
    output: Path | None,
    plot: Path | None,
) -> None:
    settings = read_settings()
    try:
        spec, groupings, forecast_options = ForecastForm.model_validate(asked).parse()
        reading_options = ReadingOptions.model_validate(options)
    except ValidationError as error:
        raise invalid_input(error.errors()) from error
    check_forecast_options(forecast_options, settings)
    check_group(groupings, group)
    is_piped = output == Path("-")
    kind = _kind(output, _OUTPUTS) if output and not is_piped else None
    if kind != "json":
        check_table_options(forecast_options)
    image: ImageFormat | None = _kind(plot, get_args(ImageFormat)) if plot else None
    try:
        series, reading = read_series(source, reading_options, settings)
    except InvalidInput as error:
        raise InvalidInput(_printable(_with_flags(error.message)), code=error.code) from error
    _describe(reading, len(series))
    if not groupings:  # Otherwise each series' forecast depends on all the others.
        series = _chosen(series, [item.id for item in series], ids)
    if kind == "xlsx" and not (groupings or forecast_options.aggregate):
        check_fits(kind, len(series) * forecast_options.horizon)
    results, groups = _forecast_all(spec, series, groupings, forecast_options, settings)
    results = results if group is None else groups[group]
    results = _chosen(results, [result["id"] for result in results], ids)
    try:
        if output and kind == "json":
            summed = {"groups": groups} if groups and group is None else {}
            reply = {"results": results, **summed, "reading": reading.model_dump()}
            output.write_bytes(to_json(reply))
        elif output and kind != "json":
            batches = ForecastTable.of_results(results, forecast_options).batches(results)
            with nullcontext(sys.stdout.buffer) if is_piped else output.open("wb") as file:
                write_table(kind or "csv", batches, file)
        else:
            _print_results(results, forecast_options)
        if plot and image:
            _draw(_history_of(series, groupings, group, settings), results, plot, image)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ForecastdError(f"Could not write {error.filename}: {error.strerror}.") from error
    if kind:
        _tell([f"Wrote {len(results):,} series to {output}."])


def _chosen(items: Sequence[Item], known: Sequence[str], ids: Sequence[str]) -> list[Item]:
    """The items with these `ids`, or else all. `known` has the id of each."""
    if unknown := sorted(set(ids) - set(known)):
        some = quoted(list(known[:10]))
        raise NotFound(f"The file has no series {quoted(unknown)}. Its first are {some}.")
    return [item for item, name in zip(items, known, strict=True) if not ids or name in ids]


def _history_of(
    series: Sequence[Series], groupings: Groupings, group: str | None, settings: Settings
) -> Sequence[Series]:
    """The series that the results continue."""
    if not groupings:
        return series
    span = common_span(map(Extent.of, series))
    if group is None:
        return [span.aligned(item) for item in series]
    return [g.series() for g in summed_groups({group: groupings[group]}, span, series, settings)]


def _draw(
    series: Sequence[Series], results: Sequence[Result], path: Path, kind: ImageFormat
) -> None:
    from app.charts.forecast import forecast_chart

    result = next((result for result in results if "forecast" in result), results[0])
    item = next(item for item in series if item.id == result["id"])
    path.write_bytes(forecast_chart(item, result, kind))
    _tell([f"Drew {item.id!r} in {path}." + " --id picks another." * (len(results) > 1)])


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
    spec: Spec,
    series: Sequence[Series],
    groupings: Groupings,
    options: ForecastOptions,
    settings: Settings,
) -> tuple[list[Result], dict[str, list[Result]]]:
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

        results, groups = forecast_with_groups(
            spec,
            series,
            groupings,
            options,
            budget,
            threads=settings.call_threads,
            keep_going=count,
        )
    errors = [f"{r['id']!r} failed: {r['error']['message']}" for r in results if "error" in r]
    if len(errors) == len(results):
        raise InvalidInput(_printable(errors[0]))
    _tell(errors)
    everything = chain(results, *groups.values())
    _tell([f"{r['id']!r}: {warning['message']}" for r in everything for warning in r["warnings"]])
    return results, groups


def _print_results(results: Sequence[Result], options: ForecastOptions) -> None:
    shown, layout = [r for r in results if "forecast" in r], ForecastTable(options, ())
    for result in shown[:_SHOWN_SERIES]:
        table = layout.rows([result]).to_pydict()
        # Five digits of the largest number, so that the decimal points line up.
        largest = max(abs(n or 0) for name in layout.number_columns for n in table[name])
        places = max(4 - math.floor(math.log10(largest or 1)), 0)
        time = "timestamp" if table["timestamp"][0] else "step"
        columns = [[time, *map(str, table[time])]]
        for name in layout.number_columns:
            digits = 3 if name == "crossing_probability" else places
            columns.append([name, *(_cell(number, digits) for number in table[name])])
        widths = [max(map(len, column)) for column in columns]
        print(_printable(f"{result['id']}: {result['model']['name']}"))
        for row in zip(*columns, strict=True):
            print("  ".join(map(str.rjust, row, widths)))
        print()
    if len(shown) > _SHOWN_SERIES:
        _tell([f"Showed {_SHOWN_SERIES} of {len(shown):,} series. --output writes them all."])


def _cell(number: float | bool | None, places: int) -> str:
    if isinstance(number, bool):
        return "yes" if number else "no"
    return "" if number is None else f"{number:,.{places}f}"
