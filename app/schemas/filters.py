"""Choosing the results that need attention."""

from collections import defaultdict
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from app.forecasting.results import Result, Status
from app.forecasting.series.attributes import MAX_ATTRIBUTES, Where, matches
from app.schemas.common import Body, Label
from app.schemas.forecasts import on_commas

Sort = Literal["change", "relative_change"]


class ResultFilter(Body):
    """Several values of one option are alternatives, and different options must all match."""

    status: Annotated[list[Status], BeforeValidator(on_commas)] = Field(
        default=[], max_length=10, description="Only results with one of these."
    )
    warning: Annotated[list[Label], BeforeValidator(on_commas)] = Field(
        default=[], max_length=100, description="Only results with one of these warning codes."
    )
    where: list[Annotated[str, Field(max_length=1001, pattern=r"^[^\x00]*$")]] = Field(
        default=[],
        max_length=1000,
        description="Only series with these attributes, such as `store=7`. Several values of one "
        "name are alternatives.",
    )
    sort: Sort | None = Field(
        default=None,
        description="The largest `refresh.change` first, up or down: by its `absolute` or its "
        "`relative` size.",
    )

    @field_validator("where")
    @classmethod
    def _are_pairs(cls, pairs: list[str]) -> list[str]:
        if bad := [pair for pair in pairs if "=" not in pair]:
            raise ValueError(f"expected a name and a value, as in store=7, but got {bad[0]!r}")
        if len({pair.partition("=")[0] for pair in pairs}) > MAX_ATTRIBUTES:
            raise ValueError(f"expected at most {MAX_ATTRIBUTES} different attributes")
        return pairs

    @property
    def attributes(self) -> Where:
        wanted = defaultdict(list)
        for name, _, text in (pair.partition("=") for pair in self.where):
            wanted[name].append(text)
        return wanted

    @property
    def is_unfiltered(self) -> bool:
        return not (self.status or self.warning or self.where or self.sort)

    def accepts(self, result: Result) -> bool:
        codes = {warning["code"] for warning in result["warnings"]}
        return (
            (not self.status or result["status"] in self.status)
            and (not self.warning or not codes.isdisjoint(self.warning))
            and matches(result.get("attributes", {}), self.attributes)
        )


NO_FILTER = ResultFilter()
