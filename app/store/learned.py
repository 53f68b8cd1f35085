"""What a run learned across its series, which is one of its artifacts."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

from app.forecasting.evaluation.fold_learning import LearnedByCutoff
from app.forecasting.pipeline.learning import NOTHING_LEARNED, Learned
from app.store.artifacts import linked_artifact, read_artifact

Decoded = TypeVar("Decoded")

OF_RUN, OF_BACKTEST = "learned", "learned_by_cutoff"  # The artifacts' names.
REMEMBERED = 8

# Every chunk and every read of a run needs the same one, and an artifact never changes.
_decoded: dict[tuple[Engine, int], Any] = {}
_lock = threading.Lock()


def learned_in_run(connection: Connection, run_id: int) -> Learned:
    return _linked(connection, run_id, OF_RUN, Learned.from_record) or NOTHING_LEARNED


def learned_in_backtest(connection: Connection, run_id: int) -> LearnedByCutoff:
    return (
        _linked(connection, run_id, OF_BACKTEST, LearnedByCutoff.from_record) or LearnedByCutoff()
    )


def _linked(
    connection: Connection, run_id: int, name: str, decode: Callable[[bytes], Decoded]
) -> Decoded | None:
    if (artifact_id := linked_artifact(connection, run_id, name)) is None:
        return None
    key = (connection.engine, artifact_id)
    decoded: Decoded = _decoded.get(key) or decode(read_artifact(connection, artifact_id))
    with _lock:
        _decoded.pop(key, None)
        _decoded[key] = decoded  # As the last, which is forgotten last.
        for old in list(_decoded)[:-REMEMBERED]:
            del _decoded[old]
    return decoded
