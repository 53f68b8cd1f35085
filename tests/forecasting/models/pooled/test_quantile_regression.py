"""The trees and the network, on data whose true quantiles are known."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.stats import norm

from app.forecasting.models.pooled.network import Training
from app.forecasting.models.pooled.quantiles import LEVELS
from app.forecasting.models.pooled.trees import fit_trees
from tests.forecasts import budget

ROWS, COPIES = 8_000, 8  # Both learners leave out features at random, so each has copies.


def draw(count, rng):
    """A bent centre, which no linear skip could fit, and a spread that depends on a flag."""
    x, flag = rng.uniform(-2, 2, count), rng.integers(2, size=count)
    features = np.column_stack([x, flag] * COPIES).astype(np.float32)
    return features, 2 * np.abs(x), 0.5 + flag


def test_the_network_finds_the_true_quantiles():
    rng = np.random.default_rng(0)
    features, centres, spreads = draw(ROWS, rng)
    training = Training(features, rng.normal(centres, spreads), LEVELS, dropout=0.1)
    _, network = training.run(np.arange(ROWS) < ROWS // 2, 600, 0, budget())
    features, centres, spreads = draw(500, rng)
    truth = norm.ppf(LEVELS, centres[:, np.newaxis], spreads[:, np.newaxis])
    errors = np.abs(network.quantiles(features) - truth).mean(axis=0)
    assert errors[2:-2].max() < 0.25  # Without the flag, the outer deciles would be 0.6 off.
    assert errors.max() < 0.4  # And the outermost levels 1.2.


def test_the_trees_find_the_true_centre_and_the_first_of_them_see_only_the_early_rows():
    rng = np.random.default_rng(0)
    features, centres, spreads = draw(ROWS, rng)
    targets, is_early = rng.normal(centres, spreads), np.arange(ROWS) < ROWS // 2
    early, trees = fit_trees(features, targets, is_early, 16, budget())
    misled = fit_trees(features, np.where(is_early, targets, 9), is_early, 16, budget())
    features, centres, _ = draw(500, rng)
    assert np.abs(trees.centres(features) - centres).mean() < 0.2
    assert_array_equal(misled[0].centres(features), early.centres(features))
    assert (misled[1].centres(features) - centres).mean() > 1
