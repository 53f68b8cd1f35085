"""Boosted trees for the centre of a forecast and for the size of its error."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from app.forecasting.arrays import Flags, Floats
from app.forecasting.budget import Budget

# With these, neither the machine's threads nor an earlier call changes a tree.
_FIXED = {"deterministic": True, "force_col_wise": True, "seed": 0, "num_threads": 1, "verbose": -1}
# The rest were set on the 24 panels.
_BINS = {
    "max_bin": 63,
    "bin_construct_sample_cnt": 2_000,
    "feature_pre_filter": False,
    "enable_bundle": False,
}
_CENTRE = {
    "objective": "huber",
    "alpha": 1.0,
    "num_leaves": 31,
    "learning_rate": 0.16,
    "feature_fraction": 0.45,
    "min_data_in_leaf": 30,
}
_SPREAD = {
    "objective": "l2",
    "num_leaves": 15,
    "learning_rate": 0.2,
    "feature_fraction": 0.35,
    "min_data_in_leaf": 100,
}
CENTRE_TREES, SPREAD_TREES = 80, 20
SMALL_ERROR = 0.1  # In units. It keeps the log of an error finite.


@lru_cache(maxsize=32)
def _booster(text: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text)


def _predict(text: str, features: Floats) -> Floats:
    return np.asarray(_booster(text).predict(features, num_threads=1))


@dataclass(frozen=True, kw_only=True)
class Trees:
    centres: tuple[str, ...]  # LightGBM's text, of one model for each fold.
    spread: str
    shape: Floats  # The quantiles of the errors over their predicted size.

    def quantiles(self, features: Floats) -> Floats:
        """A row for each row of `features`."""
        centre = np.mean([_predict(text, features) for text in self.centres], axis=0)
        size = np.exp(_predict(self.spread, features))
        return np.asarray(centre[:, np.newaxis] + np.outer(size, self.shape))


def fit_trees(
    features: Floats, targets: Floats, is_first_fold: Flags, levels: Floats, budget: Budget
) -> Trees:
    """The first of `centres` has not seen the first fold. Each fold's errors are thus honest."""
    import lightgbm

    everything = lightgbm.Dataset(features, targets, params=_FIXED | _BINS).construct()

    def grown(data: Any, options: dict[str, Any], count: int) -> Any:
        booster = lightgbm.Booster(_FIXED | _BINS | options, data)
        for _ in range(count):
            budget.check()
            booster.update()
        return booster

    errors, centres = targets.copy(), []
    for is_held in (is_first_fold, ~is_first_fold):
        booster = grown(everything.subset(np.flatnonzero(~is_held)), _CENTRE, CENTRE_TREES)
        errors[is_held] -= booster.predict(features[is_held], num_threads=1)
        centres.append(booster.model_to_string())
    everything.set_label(np.log(np.abs(errors) + SMALL_ERROR))
    spread = grown(everything, _SPREAD, SPREAD_TREES)
    shape = np.quantile(errors[::2] / np.exp(spread.predict(features[::2], num_threads=1)), levels)
    return Trees(centres=tuple(centres), spread=spread.model_to_string(), shape=shape)
