"""The connections that the operator has named, and where a model's forecasts go."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from app.forecasting.results import Notice
from app.schemas.common import Resource

ConnectionKind = Literal["sql", "http", "prometheus"]
Keep = Literal["all", "latest"]

MAX_IDENTIFIER_BYTES = 63  # PostgreSQL would silently shorten a longer name.

ConnectionName = Annotated[
    str,
    StringConstraints(min_length=1, max_length=100, to_lower=True),
    Field(description="A name from `GET /v1/connections`."),
]


class NamedConnection(BaseModel):
    name: str
    kind: ConnectionKind


class Connections(BaseModel):
    sources: list[NamedConnection]
    destinations: list[NamedConnection]


def _is_short_enough(name: str) -> str:
    if len(name.encode()) > MAX_IDENTIFIER_BYTES:
        raise ValueError(f"a table's name may take {MAX_IDENTIFIER_BYTES} bytes")
    return name


class DestinationRequest(Resource):
    read_only = frozenset({"model"})
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"connection": "reports", "table": "forecasts"}]}
    )

    connection: ConnectionName
    table: Annotated[
        str,
        Field(max_length=MAX_IDENTIFIER_BYTES, pattern=r"^[^\x00]+$"),
        AfterValidator(_is_short_enough),
    ] = Field(description="Its exact name. It is created if it is missing.")
    keep: Keep = Field(
        default="all", description="With `latest`, each run replaces this model's earlier rows."
    )


class Destination(BaseModel):
    model: str
    connection: str
    table: str
    keep: Keep


class Publication(BaseModel):
    """The writing of one run to its model's destination."""

    status: Literal["succeeded", "failed"]
    error: Notice | None
    rows: int = Field(description="How many were written.")
