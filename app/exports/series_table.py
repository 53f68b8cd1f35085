"""Stored series as one long table, which the file reader can read again."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from app.exports.forecast_table import distinct_names
from app.forecasting.series.series import Series, padded

# A table's writers and its reply give the last two a meaning of their own.
_RESERVED = ("id", "timestamp", "position", "value", "origin", "error")


class SeriesTable:
    """A row for each point, and for each step of the regressors' future."""

    def __init__(
        self, regressors: Iterable[str], attributes: Iterable[str], has_times: set[bool]
    ) -> None:
        """All three cover every series. `has_times` says whether they have time, or some do."""
        self._regressors, self._attributes = list(regressors), list(attributes)
        self._places = ["timestamp"] * (True in has_times) + ["position"] * (False in has_times)
        numbers = distinct_names(self._regressors, _RESERVED, "regressor")
        texts = distinct_names(self._attributes, [*_RESERVED, *numbers], "attribute")
        self._names = ["id", *self._places, "value", *numbers, *texts]

    def rows(self, series: Sequence[Series]) -> Any:
        """An Arrow table, with times as text."""
        lengths = [max(map(len, (item.values, *item.regressors.values()))) for item in series]
        sized, nothing = list(zip(series, lengths, strict=True)), np.empty(0)
        owners = np.repeat(np.arange(len(series)), lengths)

        def repeated(texts: Iterable[str]) -> Any:
            return pa.array(list(texts), pa.string()).take(owners)

        def joined(columns: Iterable[np.ndarray]) -> Any:
            numbers = np.concatenate([nothing, *map(padded, columns, lengths)])
            return pa.array(numbers, mask=np.isnan(numbers))

        times = [time for item, n in sized for time in item.timestamps(0, n) or [None] * n]
        places = {
            "timestamp": pa.array(times, pa.string()),
            "position": pa.array(np.arange(len(owners)) - np.cumsum([0, *lengths])[owners]),
        }
        columns = [
            repeated(item.id for item in series),
            *(places[name] for name in self._places),
            joined(item.values for item in series),
            *(joined(s.regressors.get(name, nothing) for s in series) for name in self._regressors),
            *(repeated(s.attributes.get(name, "") for s in series) for name in self._attributes),
        ]
        return pa.table(columns, names=self._names)
