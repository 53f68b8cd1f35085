"""Boosted trees for the centre of a forecast."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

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
    "num_leaves": 24,
    "feature_fraction": 0.25,
    "min_data_in_leaf": 60,
}
TOTAL_RATE = 10.0  # The learning rate times the number of trees.
EARLY_SHARE = 0.6


@lru_cache(maxsize=32)
def _booster(text: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text)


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
    features: Singles, targets: Floats, is_early: Flags, count: int, budget: Budget
) -> tuple[Trees, Trees]:
    """The first trees, which have seen only the early rows; and all of them."""
    import lightgbm

    options = _FIXED | _OPTIONS | {"learning_rate": TOTAL_RATE / count}
    booster = lightgbm.Booster(options, lightgbm.Dataset(features, targets, params=options))
    early, weights = round(EARLY_SHARE * count), is_early.astype(np.float32)
    for tree in range(count):
        if tree == early:
            grown, weights = booster.current_iteration(), np.ones_like(weights)
        budget.check()
        booster.update(fobj=partial(_huber, targets, weights))
    text = booster.model_to_string()
    return Trees(text=text, count=grown), Trees(text=text, count=count)
