"""The work of one pull: plan it, fetch and read with no lock held, and store all or nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import Connection

from app.connectors.registry import Registry
from app.errors import Conflict, InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.results import Notice, notice
from app.forecasting.series.merging import Observations
from app.forecasting.series.series import Series
from app.schemas.observations import AppendOptions
from app.schemas.reading import Reading, ReadingOptions
from app.schemas.sources import PullScope, SourceRequest
from app.services.datasets import put_dataset
from app.services.fetching import Fetched, fetch
from app.services.files import add_file
from app.services.since import pull_start
from app.services.transfers import transfer_deadline
from app.settings import Limits, Settings
from app.store.datasets import DatasetRecord, find_dataset
from app.store.pulls import find_source, has_succeeded_after, save_source
from app.store.series import series_ends
from app.store.tables import now

MAX_LISTED_REPAIRS = 20

Outcome = dict[str, Any]
"""Fields of a `PullRecord`."""


@dataclass(frozen=True, kw_only=True)
class PullPlan:
    name: str
    dataset: DatasetRecord | None
    source: SourceRequest
    old_source: SourceRequest | None
    scope: PullScope
    first_reading: Reading | None
    since: datetime | None
    started_at: datetime = field(default_factory=now)

    @property
    def appends(self) -> bool:
        return self.dataset is not None and self.scope != "replace"


def required_source(connection: Connection, name: str) -> SourceRequest:
    if (source := find_source(connection, name)) is None:
        raise Conflict(
            f"The dataset {name!r} has no source to pull from. PUT /v1/datasets/{name}/source "
            "sets one.",
            code="no_source",
        )
    return source


def plan_pull(
    connection: Connection,
    name: str,
    scope: PullScope = "recent",
    new_source: SourceRequest | None = None,
) -> PullPlan:
    source = new_source or required_source(connection, name)
    dataset, since = find_dataset(connection, name), None
    first = Reading.model_validate(dataset.reading) if dataset and dataset.reading else None
    if dataset and scope == "recent":
        ends = series_ends(connection, dataset.edition_id)
        since = pull_start(ends, source.lookback, is_grouped=bool(first and first.is_grouped))
    return PullPlan(
        name=name,
        dataset=dataset,
        source=source,
        old_source=find_source(connection, name),
        scope=scope,
        first_reading=first,
        since=since,
    )


def do_pull(plan: PullPlan, settings: Settings, budget: Budget) -> Callable[[Connection], Outcome]:
    """Fetch and read. What is returned stores the data, with the dataset locked by the caller."""
    endpoint = Registry(settings).source(plan.source.connection)
    with transfer_deadline(budget, "source") as deadline:
        fetched = fetch(plan.source, endpoint, plan.since, settings, deadline)
    reading, write = _read(plan, fetched, settings)
    warnings = [notice("source_warning", text) for text in fetched.warnings]
    since = fetched.since and fetched.since.isoformat()

    def store(connection: Connection) -> Outcome:
        _check_unchanged(connection, plan)
        # Pulls may overlap, and older rows must not overwrite newer ones.
        is_outdated = plan.scope == "recent" and has_succeeded_after(
            connection, plan.name, plan.started_at
        )
        written = {} if is_outdated else write(connection)
        if plan.source != plan.old_source:
            save_source(connection, plan.name, plan.source)
        return written | {
            "status": "succeeded",
            "since": since,
            "rows": reading.row_count,
            "warnings": [*warnings, *_data_warnings(reading, written.get("warnings", []))],
            "started_at": plan.started_at,
            "finished_at": now(),
        }

    return store


def _read(
    plan: PullPlan, fetched: Fetched, limits: Limits
) -> tuple[Reading, Callable[[Connection], Outcome]]:
    """How the data was read, and a function that writes it and gives the counts."""
    from app.ingest.reader import read_observations, read_series

    if fetched.data is None:
        if not plan.appends:
            raise InvalidInput("The source gave no rows to make a dataset of.", code="no_rows")
        return Reading(), lambda _: {}
    if not plan.appends:
        series, reading = read_series(fetched.data, fetched.options, limits)
        return reading, partial(_create, plan.name, series, reading)
    # Series without time have no `since`, so their rows begin at the first position.
    points, reading = read_observations(
        fetched.data, fetched.options, plan.first_reading, 0, limits
    )
    if fetched.since and reading.is_grouped:
        points = _from(fetched.since, points)
    # A pull begins at the start of a period, so its sums may replace the stored ones.
    options = fetched.options.model_copy(update={"duplicates": reading.duplicates})
    append = AppendOptions(allow_gap=plan.source.allow_gap or fetched.has_exact_times)
    return reading, partial(_append, plan.name, points, reading, options, limits, append)


def _from(since: datetime, observations: Sequence[Observations]) -> list[Observations]:
    """Without the periods before `since`, of which the query may have returned only a part."""
    start = (since.replace(tzinfo=None) - datetime(1970, 1, 1)) // timedelta(microseconds=1)
    kept = []
    for new in observations:
        if new.times is None or new.times.clock[0] >= start:
            kept.append(new)
        elif len(later := np.flatnonzero(new.times.clock >= start)):
            regressors = {name: column[later[0] :] for name, column in new.regressors.items()}
            times, values = new.times.take(later), new.values[later[0] :]
            kept.append(new._replace(times=times, values=values, regressors=regressors))
    return kept


def _create(
    name: str, series: Sequence[Series], reading: Reading, connection: Connection
) -> Outcome:
    put_dataset(connection, name, series, replace=True, reading=reading.model_dump())
    return {"series_added": len(series), "points_added": sum(len(item.values) for item in series)}


def _append(
    name: str,
    observations: Sequence[Observations],
    reading: Reading,
    options: ReadingOptions,
    limits: Limits,
    append: AppendOptions,
    connection: Connection,
) -> Outcome:
    try:
        reply = add_file(connection, name, observations, reading, options, limits, append)
    except InvalidInput as error:
        if error.code != "distant_point":
            raise
        message = f"{error.message} For a pull, `allow_gap` is a field of the source."
        raise InvalidInput(message, code=error.code) from error
    counts = {"series_added", "points_added", "points_corrected"}
    return reply.model_dump(include={*counts, "warnings"})


def _check_unchanged(connection: Connection, plan: PullPlan) -> None:
    dataset = find_dataset(connection, plan.name)
    is_same_data = (dataset and dataset.edition_id) == (plan.dataset and plan.dataset.edition_id)
    if not is_same_data or find_source(connection, plan.name) != plan.old_source:
        raise Conflict(
            "The dataset or its source was replaced during the pull, so nothing was stored. "
            "Try again.",
            code="dataset_changed",
        )


def _data_warnings(reading: Reading, from_append: list[Notice]) -> list[Notice]:
    """The reader and the append notice some of the same things, and the append knows more."""
    told = {warning["code"] for warning in from_append}
    repairs = [notice(r.code, r.message) for r in reading.repairs if r.code not in told]
    notices = from_append + repairs[:MAX_LISTED_REPAIRS]
    if reading.skipped_rows:
        first, count = reading.skipped_rows[0], reading.skipped_row_count
        message = f"Rows skipped: {count:,}. The first is row {first.row}: {first.reason}"
        notices.append(notice("rows_skipped", message))
    return notices
