"""Which series belong to which groups, and each group's history as an ordinary series."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.errors import InvalidInput, NotFound
from app.forecasting.arrays import Floats
from app.forecasting.groups.alignment import Span
from app.forecasting.preprocessing.gaps import with_gaps_estimated
from app.forecasting.results import Notice, notice
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.series import Series, quoted
from app.settings import Limits

Groupings = Mapping[str, Sequence[str]]
"""By name, the attributes whose values the series of one group share."""

EFFECT = "regressors of its series"
_NAMED_FAILURES = 20


def group_id(name: str, values: Sequence[str]) -> str:
    return "/".join(values) if values else name


def group_key(names: Sequence[str], attributes: Attributes) -> tuple[str, ...]:
    """What the series of one group share. A missing attribute is empty text."""
    return tuple([attributes.get(name, "") for name in names])


def count_groups(groupings: Groupings, series: Sequence[Attributes]) -> int:
    return sum(len({group_key(names, one) for one in series}) for names in groupings.values())


def check_group(groupings: Groupings, name: str | None) -> None:
    if name is not None and name not in groupings:
        raise NotFound(
            f"There is no group {name!r}. The `groups` are: {quoted(list(groupings)) or 'none'}.",
            location="group",
        )


def check_attributes(groupings: Groupings, known: set[str]) -> None:
    """Refuse an attribute that no series has, since it is most likely a misspelt one."""
    for name, attributes in groupings.items():
        if unknown := [attribute for attribute in attributes if attribute not in known]:
            raise InvalidInput(
                f"The group {name!r} needs the attribute {quoted(unknown)}, which no series has. "
                f"Their attributes are: {quoted(sorted(known)[:50]) or 'none'}.",
                code="unknown_attribute",
                location=f"groups.{name}",
            )


@dataclass(slots=True)
class Group:
    name: str  # Of its grouping.
    id: str
    attributes: Attributes
    span: Span
    history: Floats
    first: int  # The position of its first value.
    effect: Floats | None = None  # The sum of its series' `own_effect`.
    has_ended: bool = True  # All of its series have.
    members: "array[int]" = field(default_factory=lambda: array("i"))
    failed: list[str] = field(default_factory=list)

    def series(self) -> Series:
        timeline, first = self.span.timeline, self.first
        return Series(
            self.id,
            self.history[first:],
            timeline and timeline.shifted(first),
            {} if self.effect is None else {EFFECT: self.effect[first:]},
            self.attributes,
        )

    def warnings(self) -> list[Notice]:
        if not self.failed:
            return []
        more = len(self.failed) - _NAMED_FAILURES
        names = quoted(self.failed[:_NAMED_FAILURES]) + f" and {more:,} more" * (more > 0)
        message = f"The group's history and forecast leave out the series that failed: {names}."
        return [notice("failed_series", message)]


class Hierarchy:
    """Sums series into groups one at a time, so that they need not all be in memory."""

    def __init__(self, groupings: Groupings, span: Span, limits: Limits) -> None:
        self._groupings, self._span, self._limits = groupings, span, limits
        self._groups: dict[str, dict[tuple[str, ...], Group]] = {name: {} for name in groupings}
        self._group_count = self._member_count = 0

    def add(self, series: Series, effect: Floats | None) -> None:
        """A series that was forecast, up to the span's end. Members are numbered in this order."""
        groups = self._groups_of(series.attributes)
        self._add_history(groups, series, with_gaps_estimated(series))
        for group in groups:
            group.members.append(self._member_count)
            if effect is not None:
                if group.effect is None:
                    group.effect = np.zeros(self._span.offset(series.timeline) + len(effect))
                group.effect[-len(effect) :] += effect
        self._member_count += 1

    def add_history(self, series: Series) -> None:
        """A series that gets no forecast. Unless it has ended, it must reach the span's end."""
        groups = self._groups_of(series.attributes, has_ended=series.ended)
        self._add_history(groups, series, with_gaps_estimated(series))

    def add_failure(self, series_id: str, attributes: Attributes) -> None:
        for group in self._groups_of(attributes):
            group.failed.append(series_id)

    def groups(self) -> list[Group]:
        """Those that have not ended: by grouping, and then in the order of their attributes."""
        ordered = (groups[key] for groups in self._groups.values() for key in sorted(groups))
        return [group for group in ordered if not group.has_ended]

    def _add_history(self, groups: list[Group], series: Series, values: Floats) -> None:
        start = self._span.offset(series.timeline)
        values = values[: self._span.length_of(series.timeline)]
        if len(values):
            first = start + int(np.isnan(series.values).argmin())
            for group in groups:
                group.history[start : start + len(values)] += values
                group.first = min(group.first, first)

    def _groups_of(self, attributes: Attributes, *, has_ended: bool = False) -> list[Group]:
        found = []
        for name, names in self._groupings.items():
            key = group_key(names, attributes)
            if key not in (groups := self._groups[name]):
                groups[key] = self._new_group(name, key)
            groups[key].has_ended &= has_ended
            found.append(groups[key])
        return found

    def _new_group(self, name: str, key: tuple[str, ...]) -> Group:
        self._group_count += 1
        length = self._span.length
        size, subject = 16 * length * self._group_count, "The size in bytes of the groups' history"
        self._limits.enforce("max_unpacked_bytes", size, subject, "groups")
        attributes = dict(zip(self._groupings[name], key, strict=True))
        return Group(name, group_id(name, key), attributes, self._span, np.zeros(length), length)


def summed_groups(
    groupings: Groupings, span: Span, series: Iterable[Series], limits: Limits
) -> list[Group]:
    """The groups with their history, where no forecasts are needed."""
    hierarchy = Hierarchy(groupings, span, limits)
    for item in series:
        hierarchy.add_history(span.aligned(item))
    return hierarchy.groups()
