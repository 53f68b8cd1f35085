"""What a backtest learns across series: for each cutoff, from what all of them held by then."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import orjson
from pydantic import TypeAdapter

from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.evaluation.folds import BacktestPlan, Split, split
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.learning import (
    NOTHING_LEARNED,
    Learned,
    learn,
    needs_learning,
    sample_of,
)
from app.forecasting.series.series import Series

MOST_CUTOFFS = 12

Cutoff = tuple[bool, int]
"""Whether it is a time; and that time in microseconds, or else the fold, counted back from -1."""


def _cutoff(splits: Sequence[Split], fold: int) -> Cutoff:
    train = splits[fold].train
    if train.timeline is None:
        return False, fold - len(splits)
    return True, int(train.timeline.clock(len(train.values), 1)[0])


@dataclass(frozen=True)
class LearnedByCutoff:
    by_spec: tuple[tuple[tuple[Cutoff, Learned], ...], ...] = ()  # Earliest first.

    def for_folds(self, spec_number: int, splits: Sequence[Split]) -> list[Learned]:
        """For each fold, the latest that has seen nothing from the fold's cutoff on."""
        known = self.by_spec[spec_number] if spec_number < len(self.by_spec) else ()
        cutoffs = (_cutoff(splits, fold) for fold in range(len(splits)))
        return [
            next(
                (one for at, one in reversed(known) if at[0] == own[0] and at <= own),
                NOTHING_LEARNED,
            )
            for own in cutoffs
        ]

    def to_record(self) -> bytes:
        return orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY)

    @staticmethod
    def from_record(record: bytes) -> "LearnedByCutoff":
        return _RECORD.validate_python(orjson.loads(record))


_RECORD = TypeAdapter(LearnedByCutoff)


def learn_by_cutoff(
    specs: Sequence[Spec], series: Sequence[Series], plan: BacktestPlan, budget: Budget
) -> LearnedByCutoff:
    if not any(map(needs_learning, specs)):
        return LearnedByCutoff()
    sample = []
    for i in sample_of([item.id for item in series], [len(item.values) for item in series]):
        with suppress(InvalidInput):
            sample.append((series[i], split(series[i], plan, budget)))
    folds = (
        (splits, fold) for _, splits in sample for fold in range(len(splits) if plan.refit else 1)
    )
    counts = Counter(_cutoff(*fold) for fold in folds)
    # The commonest, and of equally common ones an even spread.
    ranked = sorted(counts)
    stride = len(ranked) // MOST_CUTOFFS + 1
    order = sorted(range(len(ranked)), key=lambda i: (-counts[ranked[i]], i % stride))
    cutoffs = [ranked[i] for i in sorted(order[:MOST_CUTOFFS])]
    return LearnedByCutoff(
        tuple(
            tuple(
                (at, learn(spec, _held_by(at, sample), budget))
                for at in cutoffs
                if needs_learning(spec)
            )
            for spec in specs
        )
    )


def _held_by(cutoff: Cutoff, sample: Sequence[tuple[Series, Sequence[Split]]]) -> list[Series]:
    is_time, at = cutoff
    held = []
    for series, splits in sample:
        if series.timeline and is_time:
            held.append(series.head(int((series.timeline.clock(0, len(series.values)) < at).sum())))
        elif not (series.timeline or is_time) and len(splits) >= -at:
            held.append(series.head(splits[at].offset))
    return [series for series in held if len(series.values)]
