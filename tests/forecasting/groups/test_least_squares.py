import numpy as np
import pytest
from scipy.sparse import csr_array

from app.forecasting.groups.least_squares import Estimates, reconciled_means
from tests.forecasts import budget


def crossed(rng, stores=4, items=5, steps=3):
    """A summing matrix, and estimates of very different sizes that do not add up."""
    store, item = np.divmod(np.arange(stores * items), items)
    rows = [store >= 0, *(store == s for s in range(stores)), *(item == i for i in range(items))]
    summing = np.array(rows, float)
    means = rng.lognormal(3, 2, (stores * items, steps))
    sums = summing @ means * rng.uniform(0.5, 1.5, (len(summing), steps))
    series, groups = (Estimates(m, (m * rng.uniform(0.1, 1, m.shape)) ** 2) for m in (means, sums))
    return summing, series, groups


@pytest.mark.parametrize("seed", range(10))
def test_it_is_the_weighted_least_squares_of_the_textbook(seed):
    summing, series, groups = crossed(np.random.default_rng(seed))
    unbounded = np.tile([-np.inf, np.inf], (20, 1))
    means = reconciled_means(csr_array(summing), series, groups, unbounded, budget())
    design = np.vstack([summing, np.eye(20)])
    for step in range(3):
        targets, variances = (
            np.append(g[:, step], s[:, step]) for g, s in zip(groups, series, strict=True)
        )
        weights = variances**-0.5
        expected = np.linalg.lstsq(design * weights[:, None], targets * weights)[0]
        assert means[:, step] == pytest.approx(expected, rel=1e-6)


def test_what_a_bounded_series_cannot_take_goes_to_the_others():
    series = Estimates(np.array([[1.0], [50], [7]]), np.array([[1.0], [1], [0]]))
    total, bounds = Estimates(np.array([[27.0]]), np.zeros((1, 1))), np.tile([0, np.inf], (3, 1))
    means = reconciled_means(csr_array(np.ones((1, 3))), series, total, bounds, budget())
    assert means[:, 0] == pytest.approx([0, 20, 7], abs=1e-3)
