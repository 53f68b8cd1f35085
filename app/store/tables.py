"""The tables. Every change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)

# SQLite numbers rows by itself only in a column of type INTEGER.
Key = BigInteger().with_variant(Integer, "sqlite")
# In the order of its bytes, as in SQLite. An index in a language's order is slower to write, and
# is corrupted when the system's rules for that language change.
Name = Text().with_variant(Text(collation="C"), "postgresql")


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so none is stored on either database."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def _required(name: str, *arguments: Any, **options: Any) -> Column[Any]:
    return Column(name, *arguments, nullable=False, **options)


def _owner(name: str, key: str, **options: Any) -> Column[Any]:
    return _required(name, Key, ForeignKey(key, ondelete="CASCADE"), **options)


def _contents() -> list[Column[Any]]:
    return [
        _required("length", Integer),
        Column("timeline", Text),
        _required("regressor_names", Text),
        _required("values", LargeBinary),  # Little-endian float64.
        _required("regressors", LargeBinary),  # The same, one after the other, each `length` long.
        _required("future_regressors", LargeBinary),  # What follows those, compressed.
        _required("attributes", Text),
        _required("ended", Boolean),
    ]


# The series of a dataset from one upload until it is replaced. Runs keep an edition alive.
editions = Table(
    "editions", metadata, Column("id", Key, primary_key=True), sqlite_autoincrement=True
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", Name, primary_key=True),
    _required("edition_id", Key, ForeignKey("editions.id")),
    _required("series_count", Integer),
    Column("reading", JSON(none_as_null=True)),
    _required("created_at", Moment),
    _required("updated_at", Moment),
)

# Appending leaves the earlier points as they were, so a revision and a length identify a history.
# Only a change to the past makes a new revision.
series = Table(
    "series",
    metadata,
    _owner("edition_id", "editions.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("id", Name),
    _required("revision", Integer),
    *_contents(),
    UniqueConstraint("edition_id", "id"),
)

superseded_series = Table(
    "superseded_series",
    metadata,
    _owner("edition_id", "editions.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("revision", Integer, primary_key=True),
    _required("id", Text),
    Column("needed_by", Key),  # A run whose snapshot has it. Null until pruning has looked.
    *_contents(),
    Index(None, "needed_by", "edition_id"),
)

models = Table(
    "models",
    metadata,
    Column("id", Key, primary_key=True),
    _required("name", Name, unique=True),
    _required("dataset", Name, ForeignKey("datasets.name"), index=True),
    _required("definition", JSON),  # The body of the request that made it.
    _required("highest_deleted_run", Integer, server_default="0"),  # No number comes twice.
    _required("highest_deleted_backtest", Integer, server_default="0"),
    _required("created_at", Moment),
    _required("updated_at", Moment),
    sqlite_autoincrement=True,
)

runs = Table(
    "runs",
    metadata,
    Column("id", Key, primary_key=True),
    _owner("model_id", "models.id"),
    _required("kind", Text),
    _required("number", Integer),
    _required("status", Text),
    _required("trigger", Text),
    _required("mode", Text),
    _required("pull", Boolean, server_default=false()),
    _required("definition", JSON),  # The model's, when the run was asked for.
    Column("options", JSON(none_as_null=True)),  # A backtest's own.
    Column("idempotency_key", Text),
    Column("edition_id", Key, ForeignKey("editions.id"), index=True),  # Set with its snapshot.
    Column("data_ends", JSON(none_as_null=True)),  # Where the dataset ended then.
    Column("stage", Text),  # Null while it waits for an earlier run.
    Column("span", JSON(none_as_null=True)),  # With groups, the time that all its series share.
    _required("total", Integer),
    _required("done", Integer),
    _required("counts", JSON),
    _required("actions", JSON),
    _required("warnings", JSON, server_default="{}"),  # Counted when it ends.
    Column("publication", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    _required("created_at", Moment),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    UniqueConstraint("model_id", "kind", "number"),
    UniqueConstraint("model_id", "kind", "idempotency_key"),
    Index(None, "model_id", "kind", "status", "number"),
    Index(None, "status"),
    sqlite_autoincrement=True,
)

# The series of a run, as they were when it began its work. What can change without a new revision
# is copied here. Ended series come last, from the position `runs.total` on, and get no result.
snapshots = Table(
    "snapshots",
    metadata,
    _owner("run_id", "runs.id", primary_key=True),
    Column("position", Integer, primary_key=True),  # In the run: from 0, and without holes.
    _required("dataset_position", Integer),
    _required("id", Name),
    _required("revision", Integer),
    _required("length", Integer),
    _required("future_regressors", LargeBinary),
    _required("attributes", Text),
    UniqueConstraint("run_id", "id"),
    UniqueConstraint("run_id", "dataset_position"),
)

# What results or runs share, such as a fitted model. It is kept while any of them refers to it.
artifacts = Table(
    "artifacts",
    metadata,
    Column("id", Key, primary_key=True),
    _required("content", LargeBinary),  # Compressed.
    sqlite_autoincrement=True,
)

run_artifacts = Table(
    "run_artifacts",
    metadata,
    _owner("run_id", "runs.id", primary_key=True),
    Column("name", Text, primary_key=True),
    _required("artifact_id", Key, ForeignKey("artifacts.id"), index=True),
)

# One row for each series of a run's snapshot. Once the run has ended, it never changes.
results = Table(
    "results",
    metadata,
    _owner("run_id", "runs.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("status", Text),
    Column("action", Text),
    Column("artifact_id", Key, ForeignKey("artifacts.id"), index=True),  # The fitted model.
    Column("estimated_revision", Integer),  # The revision that the model was last estimated on.
    Column("scorecard", LargeBinary),  # In a backtest, the few numbers that its summary needs.
    _required("body", LargeBinary),  # The result as it was issued: JSON, compressed.
    # Minus the size of the forecast's change, so that the largest comes first.
    _required("change_rank", Double, server_default="0"),
    _required("relative_change_rank", Double, server_default="0"),
    Index(None, "run_id", "change_rank", "position"),
    Index(None, "run_id", "relative_change_rank", "position"),
    Index(
        "results_not_ok_ix",
        "run_id",
        "position",
        "status",
        sqlite_where=text("status != 'ok'"),
        postgresql_where=text("status != 'ok'"),
    ),
)

result_warnings = Table(
    "result_warnings",
    metadata,
    _owner("run_id", "runs.id", primary_key=True),
    Column("code", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
)

# One row for each group of a run. Its numbers are little-endian float64, and compressed.
group_results = Table(
    "group_results",
    metadata,
    _owner("run_id", "runs.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("name", Text),  # Of its grouping.
    _required("id", Text),
    _required("attributes", Text),
    _required("history", LargeBinary),  # The sum of its series, up to the end of the run's span.
    _required("effect", LargeBinary),  # Its one regressor, if its series have any.
    _required("record", LargeBinary),  # The fitted model.
    Column("scorecard", LargeBinary),
    _required("body", LargeBinary),
)

# A series that may be what kills its process, and how often it was begun with no other.
isolated_retries = Table(
    "isolated_retries",
    metadata,
    _owner("run_id", "runs.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("count", Integer),
)

schedules = Table(
    "schedules",
    metadata,
    _owner("model_id", "models.id", primary_key=True),
    _required("cron", Text),
    _required("timezone", Text),
    _required("mode", Text),
    Column("pull", Boolean),  # Null leaves it to whether the dataset has a source.
    Column("next_run_at", Moment, index=True),  # Null while it is paused.
    Column("last_run_at", Moment),
)

sources = Table(
    "sources",
    metadata,
    Column("dataset", Name, ForeignKey("datasets.name", ondelete="CASCADE"), primary_key=True),
    _required("definition", JSON),
)

pulls = Table(
    "pulls",
    metadata,
    Column("id", Key, primary_key=True),
    _required("dataset", Name),  # No foreign key, since the first pull may create the dataset.
    _required("number", Integer),
    _required("status", Text),
    _required("scope", Text),
    Column("new_source", JSON(none_as_null=True)),  # It becomes the source if the pull succeeds.
    Column("model", Text),
    Column("run", Integer),
    Column("since", Text),
    _required("rows", BigInteger),
    _required("series_added", Integer),
    _required("points_added", BigInteger),
    _required("points_corrected", BigInteger),
    _required("warnings", JSON),
    Column("error", JSON(none_as_null=True)),
    _required("created_at", Moment),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    UniqueConstraint("dataset", "number"),
    sqlite_autoincrement=True,
)

destinations = Table(
    "destinations",
    metadata,
    _owner("model_id", "models.id", primary_key=True),
    _required("connection", Text),
    _required("table", Text),
    _required("keep", Text),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Key, primary_key=True),
    _owner("model_id", "models.id"),
    _required("name", Name),
    _required("definition", JSON),
    Column("judged_run", Integer),  # A run's number.
    _required("skipped", Integer),
    Column("error", JSON(none_as_null=True)),
    UniqueConstraint("model_id", "name"),
    sqlite_autoincrement=True,
)

# The series that an alert fires for at present.
firings = Table(
    "firings",
    metadata,
    _owner("alert_id", "alerts.id", primary_key=True),
    Column("series_id", Name, primary_key=True),
    _required("since", Moment),
    _required("since_run", Integer),
    _required("evidence", JSON),
)

webhooks = Table(
    "webhooks",
    metadata,
    _owner("model_id", "models.id", primary_key=True),
    _required("url", Text),
    _required("secret", Text),
    Column("old_secret", Text),  # It signs too, for a while after `rotated_at`.
    Column("rotated_at", Moment),
    _required("disabled", Boolean),
)

# One row for each attempt to send a message, written when the attempt is planned.
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Key, primary_key=True),
    _owner("model_id", "webhooks.model_id"),
    _required("message_id", Text),
    _required("type", Text),
    _required("run", Integer),
    _required("payload", LargeBinary),
    _required("attempt", Integer),
    Column("attempted_at", Moment, index=True),
    Column("status_code", Integer),
    Column("error", Text),
    Column("next_attempt_at", Moment),
    Index(None, "model_id", "id"),
    sqlite_autoincrement=True,
)

# The processes that share a PostgreSQL database, and when each one's heartbeat expires.
executors = Table(
    "executors",
    metadata,
    Column("id", Text, primary_key=True),
    _required("threads", Integer),
    _required("expires_at", Moment),  # On the database's clock, as machines' clocks differ.
)
