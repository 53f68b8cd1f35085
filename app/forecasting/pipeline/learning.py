"""Learning what the series of a call or a dataset share, before each of them is forecast."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import orjson
from pydantic import TypeAdapter

from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.kernels.known import count_known, known_mean
from app.forecasting.models.auto.closures import find_closures
from app.forecasting.models.auto.specs import LocalSpec
from app.forecasting.models.history import History
from app.forecasting.models.pooled.blend import Shared, from_launch
from app.forecasting.models.pooled.features import reach_of
from app.forecasting.models.pooled.pool import fit_pool
from app.forecasting.models.pooled.pretrained import require_installed
from app.forecasting.models.spec import Spec
from app.forecasting.models.wrappers.local_clock import by_clock
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.member_weights import weigh_members
from app.forecasting.pipeline.preparation import Preparation, prepare
from app.forecasting.series.series import Series

MOST_SERIES, MOST_POINTS = 1_000, 2_000_000  # In the sample that is learned from.
FEWEST_POINTS, FEWEST_IF_ASKED = 500, 60
FEWEST_SERIES_POINTS = 4
GROWTH, DRIFT = 0.1, 0.25  # Of the points, and of the series' mean level.


@dataclass(frozen=True, kw_only=True)
class Learned:
    """Plain numbers and LightGBM's text."""

    by_frequency: dict[str, Shared] = field(default_factory=dict)
    points: int = 0  # In the sample,
    levels: dict[str, float] = field(default_factory=dict)  # and the latest level of its series.

    def joined(self, fitted: FittedModel, series: Series) -> FittedModel:
        """`fitted` with what was learned for its frequency. A stored record needs this too."""
        if not self.by_frequency:
            return fitted.sharing(None)
        return fitted.sharing(self.by_frequency.get(_frequency(series, fitted.preparation)))

    def completed(
        self, spec: Spec, fitted: FittedModel, series: Series, budget: Budget
    ) -> FittedModel:
        """`joined`, and with the pretrained network's forecast if the spec has that member."""
        if not needs_learning(spec):
            return fitted.sharing(None)
        is_unknown = _frequency(series, fitted.preparation) not in self.by_frequency
        if is_unknown and isinstance(spec, LocalSpec) and spec.asked_members == {"global"}:
            raise InvalidInput(
                f"A global model needs {FEWEST_IF_ASKED} values in the series of one frequency, "
                "and there are fewer. Send more series together, or use the type auto.",
                code="too_short",
            )
        return self.joined(fitted, series).asking_network(spec, series, budget)

    def is_stale(self, sample: Sequence[Series]) -> bool:
        """Whether the data has grown or drifted, so that a refresh should learn again."""
        if abs(sum(len(series.values) for series in sample) - self.points) > GROWTH * self.points:
            return True
        pairs = np.array(
            [(self.levels.get(series.id, np.nan), _level(series)) for series in sample]
        )
        pairs = pairs[~np.isnan(pairs.sum(axis=1))]
        changes = (pairs[:, 1] - pairs[:, 0]) / np.maximum(pairs.max(axis=1, initial=0), 1e-300)
        return 2 * len(pairs) < len(self.levels) or bool(len(pairs) and abs(changes.mean()) > DRIFT)

    def to_record(self) -> bytes:
        return orjson.dumps(self, option=orjson.OPT_SERIALIZE_NUMPY)

    @staticmethod
    def from_record(record: bytes) -> "Learned":
        return _RECORD.validate_python(orjson.loads(record))


_RECORD = TypeAdapter(Learned)
NOTHING_LEARNED = Learned()


def _level(series: Series) -> float:
    latest = np.abs(series.values[-max(len(series.values) // 10, 12) :])
    return known_mean(latest) if count_known(latest) else 0.0


def _frequency(series: Series, preparation: Preparation) -> str:
    step = series.timeline and f"{series.timeline.step} {series.timeline.unit}"
    return f"{step} {preparation.seasons}"


def needs_learning(spec: Spec) -> bool:
    return isinstance(spec, LocalSpec) and spec.asked_members != {"local"}


def usable_cores(specs: Iterable[Spec], cores: int) -> int:
    """Each process would load the pretrained network anew, and it uses every core by itself."""
    has_network = any(isinstance(s, LocalSpec) and "pretrained" in s.asked_members for s in specs)
    return 1 if has_network else cores


def sample_of(ids: Sequence[str], lengths: Sequence[int]) -> list[int]:
    """The indices of the series to learn from. Neither their order nor their values matter."""
    order = sorted(
        range(len(ids)), key=lambda i: (zlib.crc32(ids[i].encode(errors="replace")), ids[i])
    )
    totals = np.cumsum([lengths[i] for i in order[:MOST_SERIES]])
    return order[: max(int(totals.searchsorted(MOST_POINTS, "right")), 1)]


def learn(spec: Spec, series: Sequence[Series], budget: Budget, threads: int = 1) -> Learned:
    """From the `sample_of` the series. One that is faulty is left out, and fails on its own."""
    if not needs_learning(spec):
        return NOTHING_LEARNED
    assert isinstance(spec, LocalSpec)
    if "pretrained" in spec.asked_members:
        require_installed()
    lengths = [len(item.values) for item in series]
    if (
        spec.is_global_optional
        and "pretrained" not in spec.asked_members
        and sum(lengths) < FEWEST_POINTS
    ):
        return Learned(points=sum(lengths))
    if not series:
        return NOTHING_LEARNED
    sample = [series[i] for i in sample_of([item.id for item in series], lengths)]
    groups: dict[str, list[tuple[Series, History]]] = defaultdict(list)
    for item in sample:
        budget.check()
        with suppress(InvalidInput):
            preparation = prepare(spec, item)
            groups[_frequency(item, preparation)].append((item, preparation.history(item, budget)))
    shared = {key: _learn_frequency(spec, group, budget, threads) for key, group in groups.items()}
    return Learned(
        by_frequency={key: found for key, found in shared.items() if found},
        points=sum(len(item.values) for item in sample),
        levels={item.id: _level(item) for item in sample},
    )


def _learn_frequency(
    spec: LocalSpec, group: Sequence[tuple[Series, History]], budget: Budget, threads: int
) -> Shared | None:
    usable = [(item, _open_steps(history)) for item, history in group]
    usable = [pair for pair in usable if pair[1].observations >= FEWEST_SERIES_POINTS]
    series, histories = [item for item, _ in usable], [history for _, history in usable]
    pool = twin = None
    held_out = _steps_held_out(histories) if histories else 1
    if "global" in spec.asked_members and histories and _is_enough(histories, held_out, spec):
        pool, twin = fit_pool(histories, held_out, budget, threads)
    if pool is None and "pretrained" not in spec.asked_members:
        return None
    return Shared(pool=pool, weights=weigh_members(spec, series, twin, held_out, budget))


def _open_steps(history: History) -> History:
    """From its launch on, by the local clock, and with gaps where it is closed."""
    history, _ = by_clock(from_launch(history), 0)
    return history._replace(values=find_closures(history, 0).blanked(history))


def _steps_held_out(histories: Sequence[History]) -> int:
    """A few series need a longer hold-out than many."""
    usual = int(np.median([len(history.values) for history in histories]))
    return max(min(reach_of(histories[0]) * (1 + (len(histories) < 12)), usual // 5), 2)


def _is_enough(histories: Sequence[History], held_out: int, spec: LocalSpec) -> bool:
    points = sum(history.observations for history in histories)
    has_a_past = any(
        history.head(-held_out).observations >= FEWEST_SERIES_POINTS for history in histories
    )
    if not spec.is_global_optional:
        return has_a_past and points >= FEWEST_IF_ASKED
    # One series of months or quarters gains nothing, however long it is.
    is_slow = (timeline := histories[0].timeline) is not None and timeline.step_days > 20
    return has_a_past and points >= FEWEST_POINTS and len(histories) >= (4 if is_slow else 1)
