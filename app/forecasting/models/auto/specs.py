"""The types `auto`, `global` and `pretrained`, which all begin with the local model."""

from typing import Annotated, Literal

from pydantic import Field

from app.forecasting.models.auto.auto import FEWEST_POINTS, fit_local
from app.forecasting.models.history import History
from app.forecasting.models.model import Fit
from app.forecasting.models.naive import RandomWalk
from app.forecasting.models.pooled.pretrained import require_installed
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.models.wrappers.local_clock import fit_on_local_clock
from app.forecasting.results import MemberName, notice
from app.settings import Limits


class LocalSpec(RegressionSpec):
    """What the types built on the local model share. It also serves where the others cannot."""

    threaded_from = 200

    @property
    def asked_members(self) -> set[MemberName]:
        return {self.type}

    @property
    def is_global_optional(self) -> bool:
        """Whether `global` is left out where the data is too little for it to help."""
        return False

    def check_size(self, limits: Limits) -> None:
        if "pretrained" in self.asked_members:
            require_installed()

    def fit(self, history: History) -> Fit:
        return fit_on_local_clock(history, self._fit)

    def _fit(self, history: History) -> Fit:
        model, warnings = fit_local(history), []
        is_fallback = isinstance(model.inner, RandomWalk) and history.observations < FEWEST_POINTS
        if is_fallback:
            message = (
                f"With under {FEWEST_POINTS} values, the forecast just continues the last ones."
            )
            warnings.append(notice("too_short", message))
        return Fit(model, warnings, is_fallback)


class AutoSpec(LocalSpec):
    """Statistical models of each series, and models learned from all. The best choice for most."""

    label = "Automatic"
    type: Literal["auto"]
    members: Annotated[list[MemberName], Field(min_length=1, max_length=3)] | None = Field(
        default=None,
        description="By default `local`, and `global` where the data is enough for it to help. "
        'With `["local"]`, each series is forecast on its own.',
    )

    @property
    def asked_members(self) -> set[MemberName]:
        return set(self.members or ("local", "global"))

    @property
    def is_global_optional(self) -> bool:
        return self.members is None


class GlobalSpec(LocalSpec):
    """Boosted trees and a small network, learned from all the series that share a frequency."""

    label = "Learned across series"
    type: Literal["global"]


class PretrainedSpec(LocalSpec):
    """The server's pretrained network, by default Chronos-2. It needs the extra `pretrained`."""

    label = "Pretrained network"
    type: Literal["pretrained"]
