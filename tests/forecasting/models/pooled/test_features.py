import numpy as np
import pytest
from numpy.testing import assert_array_equal

from app.forecasting.models.pooled.features import Features, Scaled, reach_of
from app.forecasting.pipeline.preparation import prepare
from tests.forecasts import budget, series_of, spec_of


def histories(frequency, length, rng):
    spec = spec_of({"type": "auto"})
    for i in range(3):
        values = np.where(rng.random(length) < 0.1, None, rng.poisson(3.0, length))
        fields = {"start": "2015-03-01", "frequency": frequency} if frequency else {}
        price = {"price": rng.random(length).tolist()}
        series = series_of(values, id=str(i), regressors=price, **fields)
        yield prepare(spec, series).history(series, budget())


@pytest.mark.parametrize(
    ("frequency", "length"), [("h", 900), ("D", 1_200), ("W", 230), ("MS", 70), (None, 60)]
)
def test_a_row_never_looks_at_a_value_from_its_origin_on(frequency, length):
    rng = np.random.default_rng(0)
    history, *others = histories(frequency, length, rng)
    features, scaled = Features.of([history, *others]), Scaled.of(history)
    first = history.first_known + 1
    for origin in (first, first + 2, *rng.integers(first, length, 12)):
        targets = np.arange(origin, min(origin + reach_of(history), length))
        origins = np.full(len(targets), origin)
        expected = features.rows(history, scaled, origins, targets)
        for later in (rng.uniform(5, 9, length - origin), []):
            changed = scaled._replace(values=np.r_[scaled.values[:origin], later])
            rows = features.rows(history, changed, origins, targets)
            for ours, theirs in zip(rows, expected, strict=True):
                assert_array_equal(ours, theirs)
        earlier = scaled._replace(values=scaled.values + (np.arange(length) < origin))
        assert (features.rows(history, earlier, origins, targets).bases != expected.bases).all()
