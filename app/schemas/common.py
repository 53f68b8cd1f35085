"""Types that several resources share."""

from typing import Annotated, ClassVar, Generic, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

Item = TypeVar("Item")

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
# PostgreSQL can hold no NUL in text, and no more than about 2,700 bytes in an index entry.
Label = Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00]*$")]
"""A series id or a regressor's name: any text."""


def _is_a_percentage(level: float) -> float:
    if 0 < level < 1:
        raise ValueError(f"levels are percentages, so write {100 * level:g} for {level:g}")
    if not 1 <= level < 100:
        raise ValueError(f"expected a percentage from 1 up to but not including 100, got {level:g}")
    return level


Level = Annotated[
    float,
    AfterValidator(_is_a_percentage),
    Field(json_schema_extra={"minimum": 1, "exclusiveMaximum": 100}),
]
Levels = Annotated[
    list[Level],
    Field(max_length=100, description="Interval levels, as percentages."),
    AfterValidator(lambda levels: list(dict.fromkeys(levels))),
]
DEFAULT_LEVELS = [80.0, 95.0]
Horizon = Annotated[int, Field(ge=1, description="How many steps to forecast.")]
GroupName = Annotated[Label, StringConstraints(min_length=1, max_length=100)]
GroupChoice = Annotated[
    GroupName | None, Field(description="The groups of this name, in place of the series.")
]
Groups = Annotated[
    dict[GroupName, Annotated[list[Label], Field(max_length=10)]],
    Field(
        max_length=20,
        description="By name, the attributes to sum the series by, such as "
        '{"company": [], "store": ["store"]}. The forecasts then add up.',
    ),
]


class Body(BaseModel):
    """A request body. An unknown field is refused, since it is most likely a misspelt one."""

    model_config = ConfigDict(extra="forbid")


class Resource(Body):
    """The body of a PUT. It may be the reply to a GET, whose read-only fields are ignored."""

    read_only: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _without_read_only(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        ignored = cls.read_only.difference(cls.model_fields)  # A reply's own class keeps them.
        return {name: value for name, value in fields.items() if name not in ignored}


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class Cause(BaseModel):
    location: str
    message: str


class Problem(BaseModel):
    """An error, as RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="Stable, for programs to branch on.")
    errors: list[Cause] = []
