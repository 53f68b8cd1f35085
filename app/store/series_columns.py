"""What the series of a dataset have between them, as the columns of its table."""

from typing import NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, func, select

from app.store.tables import series


class SeriesColumns(NamedTuple):
    regressors: list[str]
    attributes: list[str]
    has_times: set[bool]


def series_columns(connection: Connection, edition_id: int) -> SeriesColumns:
    """Names are in the order in which they first occur."""
    is_own = series.c.edition_id == edition_id

    def names(column: ColumnElement[str]) -> list[str]:
        query = select(column).where(is_own).group_by(column).order_by(func.min(series.c.position))
        texts = connection.scalars(query)
        return list(dict.fromkeys(name for text in texts for name in orjson.loads(text)))

    has_times = connection.scalars(select(series.c.timeline.is_not(None)).where(is_own).distinct())
    return SeriesColumns(
        names(series.c.regressor_names), names(series.c.attributes), set(has_times)
    )
