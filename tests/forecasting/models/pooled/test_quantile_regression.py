"""The trees and the network, on data whose true quantiles are known."""

import numpy as np
import pytest
from scipy.stats import norm

from app.forecasting.models.pooled.network import Training
from app.forecasting.models.pooled.quantiles import LEVELS
from app.forecasting.models.pooled.trees import fit_trees
from tests.forecasts import budget

ROWS, COPIES = 8_000, 8  # Both learners leave out features at random, so each has copies.


def network(features, targets):
    return Training(features, targets, LEVELS, 400, seed=0).train(np.arange(ROWS), 1, budget())


def trees(features, targets):
    return fit_trees(features, targets, np.arange(ROWS) % 2 == 0, LEVELS, budget())


def draw(count, rng):
    """A bent centre, which no linear skip could fit, and a spread that depends on a flag."""
    x, flag = rng.uniform(-2, 2, count), rng.integers(2, size=count)
    features = np.column_stack([x, flag] * COPIES).astype(np.float32)
    return features, 2 * np.abs(x), 0.5 + flag


@pytest.mark.parametrize("learner", [network, trees])
def test_it_finds_the_true_quantiles(learner):
    rng = np.random.default_rng(0)
    features, centres, spreads = draw(ROWS, rng)
    model = learner(features, rng.normal(centres, spreads))
    features, centres, spreads = draw(500, rng)
    truth = norm.ppf(LEVELS, centres[:, np.newaxis], spreads[:, np.newaxis])
    errors = np.abs(model.quantiles(features) - truth).mean(axis=0)
    assert errors[2:-2].max() < 0.35  # Without the flag, the outer deciles would be 0.6 off.
    assert errors.max() < 0.6  # And the outermost levels 1.2.
