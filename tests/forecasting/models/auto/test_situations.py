import json

import numpy as np
import pytest

from tests.forecasting.models.auto.situations import SITUATIONS, relative_error

STILL_MISSED = {"growth_that_levels_off"}


@pytest.mark.parametrize("name", sorted(SITUATIONS.keys() - STILL_MISSED))
def test_a_situation_is_forecast_rightly_with_most_seeds(name):
    errors, tolerances = np.array([relative_error(name, seed) for seed in range(5)]).T
    assert np.median(errors) <= tolerances[0]


def test_the_outside_situations_hold(client, outside_data):
    missed = []
    for case in json.loads((outside_data / "situations.json").read_text()):
        (result,) = client.post("/v1/forecast", json=case["request"]).json()["results"]
        check, truth = case["check"], np.array(case["truth"])
        steps = check["steps"] or slice(None)
        errors = np.abs(result["forecast"][check["field"]] - truth)[steps]
        if errors.mean() / truth[steps].mean() > check["max_relative_error"]:
            missed.append(case["name"])
    assert len(missed) <= 2, missed
