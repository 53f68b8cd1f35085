import numpy as np

from app.charts.marks import MOST_MARKS, outline


def test_thinning_a_long_series_keeps_its_spikes_and_its_gaps():
    values = np.random.default_rng(0).normal(size=500_003)
    values[[7, 123_457, 500_001]] = 90, -80, 70
    values[200_000:210_000] = np.nan
    shown = values[outline(values)]
    assert len(shown) <= MOST_MARKS + 1
    assert {90, -80, 70} <= set(shown)
    assert np.isnan(shown).any()
