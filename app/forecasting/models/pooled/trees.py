"""Boosted trees for the centre of a forecast."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.network import Singles

# With these, neither the machine's threads nor an earlier call changes a tree.
_FIXED = {"deterministic": True, "force_col_wise": True, "seed": 0, "num_threads": 1, "verbose": -1}
# The rest were set on the 24 panels.
_OPTIONS = {
    "objective": "none",  # `_huber` stands in.
    "max_bin": 63,
    "bin_construct_sample_cnt": 1_000,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "learning_rate": 0.21,
    "feature_fraction": 0.28,
    "min_data_in_leaf": 60,
}
TREES, EARLY_TREES = 45, 27


def _lightgbm() -> Any:
    """It is slow to import, so that waits until a caller needs it."""
    try:
        import lightgbm
    except OSError as error:
        raise InvalidInput(
            "Learning across series needs LightGBM, which cannot be loaded. The server's operator "
            'must install OpenMP (libgomp1 on Debian). Until then, give "members": ["local"].',
            code="global_unavailable",
        ) from error
    return lightgbm


@lru_cache(maxsize=32)
def _booster(text: str) -> Any:
    return _lightgbm().Booster(model_str=text)


@dataclass(frozen=True, kw_only=True)
class Trees:
    text: str  # LightGBM's.
    count: int  # Only so many of its first trees are used.

    def centres(self, features: Singles) -> Floats:
        booster = _booster(self.text)
        return np.asarray(booster.predict(features, num_iteration=self.count, num_threads=1))


def _huber(targets: Floats, weights: Singles, scores: Floats, _: object) -> tuple[Floats, Singles]:
    """The loss's slopes and curvatures. Unlike LightGBM's own, its weights can change midway."""
    return (scores - targets).clip(-1, 1) * weights, weights


def fit_trees(
    features: Singles, targets: Floats, is_early: Flags, leaves: int, budget: Budget
) -> tuple[Trees, Trees]:
    """The first trees, which have seen only the early rows; and all of them."""
    lightgbm = _lightgbm()
    options = _FIXED | _OPTIONS | {"num_leaves": leaves}
    booster = lightgbm.Booster(options, lightgbm.Dataset(features, targets, params=options))
    counts = []  # A tree that finds no split is not kept.
    for more, weights in (EARLY_TREES, is_early), (TREES - EARLY_TREES, np.ones(len(targets))):
        loss = partial(_huber, targets, weights.astype(np.float32))
        for _ in range(more):
            budget.check()
            booster.update(fobj=loss)
        counts.append(booster.current_iteration())
    text = booster.model_to_string()
    return Trees(text=text, count=counts[0]), Trees(text=text, count=counts[1])
