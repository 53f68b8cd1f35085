"""What routes need: the service's parts, and the parameters that many of them share."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from fastapi import Depends, Path, Query, Request

from app.schemas.common import NAME_PATTERN, GroupName, Item, Label, Page
from app.services.queue import JobQueue
from app.settings import Settings
from app.store.database import Database

Record = TypeVar("Record")


@dataclass(frozen=True)
class Parts:
    settings: Settings
    database: Database
    queue: JobQueue
    kernels_ready: threading.Event
    stopping: threading.Event = field(default_factory=threading.Event)


def parts_of(request: Request) -> Parts:
    """The busiest routes call this, which spares them the cost of a dependency."""
    parts: Parts = request.app.state.parts
    return parts


async def _parts(request: Request) -> Parts:
    return parts_of(request)  # FastAPI would give a plain function a thread.


Service = Annotated[Parts, Depends(_parts)]
Name = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples={"demo": {"value": "demo"}})]
RunNumber = Annotated[int, Path(ge=1, lt=2**31, openapi_examples={"first": {"value": 1}})]
SeriesIds = Annotated[
    list[Label] | None, Query(alias="id", max_length=1000, description="Only these series.")
]
Group = Annotated[
    GroupName | None, Query(description="The groups of this name, in place of the series.")
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
DEFAULT_LIMIT = 100
NameCursor = Annotated[str | None, Query(pattern=NAME_PATTERN, description="A page's `next`.")]
NumberCursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="A page's `next`.")]


def page_of_records(
    records: Sequence[Record], limit: int, key: str, describe: Callable[[Record], Item]
) -> Page[Item]:
    """A page from up to `limit + 1` records, sorted by the field `key`, which is the cursor."""
    following = str(getattr(records[limit - 1], key)) if len(records) > limit else None
    return Page(items=[describe(record) for record in records[:limit]], next=following)
