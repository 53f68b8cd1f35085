"""Replies that are tables."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Annotated, Any, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from app.forecasting.results import Result
from app.schemas.forecasts import TableFormat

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
    Query(alias="format", description="A table has a row for each series and step, and no pages."),
]


def streamed(kind: TableFormat, name: str, pieces: Iterator[bytes]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    return StreamingResponse(pieces, media_type=MEDIA_TYPES[kind], headers=headers)


def prepared(
    kind: TableFormat,
    name: str,
    batches: Iterable[Sequence[Result]],
    rows: int,
    levels: Sequence[float],
) -> Response:
    """The table is written to disk first, so that a failure can still be told by its status."""
    from app.exports.tables import check_fits, write_table

    check_fits(kind, rows)
    file = tempfile.TemporaryFile()  # noqa: SIM115 - closed once it has been sent
    write_table(kind, batches, levels, file)
    reply = streamed(kind, name, _sent(file))
    reply.headers["Content-Length"] = str(file.seek(0, os.SEEK_END))
    return reply


def _sent(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
