"""Transforms that steady a series' variance, all members of the Box-Cox family."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats

TransformName = Literal["none", "log", "sqrt", "boxcox"]

_POWERS = np.linspace(0, 1, 101)


@dataclass(frozen=True, slots=True)
class Transform:
    name: TransformName = "none"
    power: float = 1.0  # Box-Cox's lambda.

    @property
    def keeps_zero(self) -> bool:
        """Whether a change of units only rescales the result. Otherwise it shifts it too."""
        return self.name in ("none", "sqrt")

    def apply(self, values: Floats) -> Floats:
        if self.name == "none":
            return values
        if (is_outside := values <= 0 if self.power == 0 else values < 0).any():
            position = int(is_outside.argmax())
            raise InvalidInput(
                f"The {self.name} transform needs {'non-negative' if self.power else 'positive'} "
                f"values, but position {position} holds {values[position]:g}. Use "
                f"{'sqrt or ' if np.nanmin(values) == 0 else ''}none as the transform.",
                code="invalid_transform",
            )
        return self.apply_unchecked(values)

    def apply_unchecked(self, values: Floats) -> Floats:
        if self.name == "none":
            return values
        if self.name == "sqrt":
            return np.sqrt(values)
        # Box and Cox also subtract 1/power, a constant that would swamp very small values.
        return np.log(values) if self.power == 0 else values**self.power / self.power

    def invert(self, values: Floats) -> Floats:
        if self.name == "none":
            return values
        if self.name == "sqrt":
            return np.maximum(values, 0) ** 2
        if self.power == 0:
            return np.exp(np.minimum(values, 700))
        with np.errstate(over="ignore"):
            return np.minimum(np.maximum(self.power * values, 0) ** (1 / self.power), 1e300)


NONE, LOG, SQRT = Transform(), Transform("log", 0.0), Transform("sqrt", 0.5)


def choose_transform(name: TransformName, values: Floats, season: int) -> Transform:
    if name == "boxcox":
        return Transform(name, boxcox_power(values, season))
    return {"none": NONE, "log": LOG, "sqrt": SQRT}[name]


def boxcox_power(values: Floats, season: int) -> float:
    """The lambda that makes the spread most alike from season to season (Guerrero 1993).

    It stays between 0 and 1: a negative one has an inverse that runs off to infinity.
    """
    values, width = values[~np.isnan(values)], max(season, 2)
    groups = values[len(values) % width :].reshape(-1, width)
    if len(groups) < 3 or not (size := np.abs(groups).max()):
        return 1.0
    means, spreads = (groups / size).mean(axis=1), (groups / size).std(axis=1)
    if (means > 0).sum() < 3 or not spreads.any():
        return 1.0
    powers = _POWERS if values.min() > 0 else _POWERS[10:]
    used = np.flatnonzero(means > 0)[:: len(means) // 2_000 + 1]
    ratios = spreads[used] * means[used] ** (powers[:, np.newaxis] - 1)
    variation = ratios.std(axis=1) / np.maximum(ratios.mean(axis=1), 1e-300)
    return round(float(powers[variation.argmin()]), 2)
