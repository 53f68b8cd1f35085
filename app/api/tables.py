"""Replies that are tables. Arrow is loaded on first use."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Annotated, Any, Literal

from fastapi import Depends, Query, Response
from fastapi.responses import StreamingResponse

from app.api.replies import json_reply
from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.groups.hierarchy import Groupings, check_group
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.series.series import Series
from app.schemas.common import GroupName
from app.schemas.forecasts import TableFormat
from app.schemas.series import SeriesInput
from app.services.calls import forecast_all, forecast_as_json

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
TABLE_REPLIES: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {
            name: {"schema": {"type": "string", "format": "binary"}}
            for name in MEDIA_TYPES.values()
        }
    }
}
ReplyFormat = Annotated[
    Literal["json", TableFormat],
    Query(
        alias="format",
        description="A table has a row for each series and step, and no pages. `records` is the "
        "table as a JSON list.",
    ),
]


@dataclass
class _CallReply:
    """The form in which one call is to answer."""

    kind: ReplyFormat = "json"
    group: Annotated[
        GroupName | None, Query(description="For a table: these groups instead of the series.")
    ] = None

    def check(self, options: ForecastOptions, groupings: Groupings) -> None:
        """Refuse, before any work, what this form cannot hold."""
        check_group(groupings, self.group)
        if self.kind != "json":
            from app.exports.forecast_table import check_table_options

            check_table_options(options)
        elif self.group is not None:
            message = "`group` chooses the rows of a table. In JSON, see the reply's `groups`."
            raise InvalidInput(message, location="group")

    def forecast(
        self,
        spec: Spec,
        series: Sequence[SeriesInput | Series],
        groupings: Groupings,
        options: ForecastOptions,
        budget: Budget,
        threads: int,
        **more: object,
    ) -> Response:
        """Forecast the series, and answer in this form. Only JSON has room for `more`."""
        if self.kind == "json" and not groupings:
            results = forecast_as_json(spec, series, options, budget, threads)
            return json_reply({"results": results, **more})
        reply = forecast_all(spec, series, groupings, options, budget, threads)
        if self.kind == "json":
            return json_reply({**reply, **more})
        from app.exports.forecast_table import ForecastTable

        chosen = reply["results"] if self.group is None else reply["groups"][self.group]
        table = ForecastTable.of_results(chosen, options)
        rows = table.fewest_rows(len(chosen))
        return prepared(self.kind, "forecast", table.batches(chosen), rows)


CallReply = Annotated[_CallReply, Depends()]


def streamed(kind: Literal["csv", "records"], name: str, batches: Iterable[Any]) -> Response:
    """For Arrow tables that are quick to get and unlikely to fail."""
    from app.exports.tables import pieces

    return _file_reply(kind, name, pieces(kind, batches))


def prepared(
    kind: TableFormat, name: str, batches: Iterable[Any], rows: int = 0, sheet: str = "forecast"
) -> Response:
    """The table is written to disk first, so that a failure can still be told by its status.

    `rows` is how many it will have at least, which serves to refuse too large a sheet early.
    """
    from app.exports.tables import check_fits, write_table

    check_fits(kind, rows)
    failures = 0

    def counted(table: Any) -> Any:
        nonlocal failures
        if "error" in table.column_names:
            failures += len(table) - table["error"].null_count
        return table

    file = tempfile.TemporaryFile()  # noqa: SIM115 - closed once it has been sent
    write_table(kind, map(counted, batches), file, sheet)
    reply = _file_reply(kind, name, _sent(file))
    reply.headers["Content-Length"] = str(file.seek(0, os.SEEK_END))
    reply.headers["X-Failed-Series"] = str(failures)
    return reply


def _file_reply(kind: TableFormat, name: str, pieces: Iterator[bytes]) -> Response:
    if kind == "records":
        return StreamingResponse(pieces, media_type="application/json")
    headers = {"Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    return StreamingResponse(pieces, media_type=MEDIA_TYPES[kind], headers=headers)


def _sent(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
