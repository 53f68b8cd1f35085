import numpy as np
import pytest

from tests.api.stored import Stored, month, monthly, wave

WAVE = wave(120)
SEASONAL = {"type": "sarimax", "order": [1, 0, 0], "seasonal_order": [0, 1, 1, 12]}
PRICED = {"regressors": {"price": [i % 5 for i in range(60)]}}


@pytest.fixture
def stored(client, name):
    stored = Stored(client, name, monthly(WAVE[:60]))
    assert stored.define(SEASONAL).json()["latest_run"]["actions"] == {"select": 1}
    return stored


def action_of(result):
    return result["refresh"]["action"]


def test_a_few_usual_points_advance_the_model_and_more_refit_it(each_client, name):
    stored = Stored(each_client, name, monthly(WAVE[:60]))
    stored.define(SEASONAL)
    (first,) = stored.results()
    stored.write(60, WAVE[60:62])
    second = stored.refreshed()
    assert (action_of(second), second["refresh"]["new_points"]) == ("advance", 2)
    assert (second["model"], second["forecast"]["timestamps"][0]) == (first["model"], month(62))
    stored.write(62, WAVE[62:70])
    third = stored.refreshed()
    assert (action_of(third), "60 to 70" in third["refresh"]["reason"]) == ("refit", True)
    assert third["model"]["coefficients"] != first["model"]["coefficients"]


def test_a_correction_refits_even_after_a_run_that_only_advanced(stored):
    stored.write(10, [90])
    assert action_of(stored.refreshed("advance")) == "advance"
    assert stored.refreshed()["refresh"]["reason"] == "The past was corrected."
    assert action_of(stored.refreshed()) == "advance"


def test_a_spike_is_flagged_and_refits(stored):
    widest = stored.results()[0]["forecast"]["intervals"][1]
    stored.write(60, [WAVE[60], 500])
    result = stored.refreshed()
    assert action_of(result) == "refit"
    assert [warning["code"] for warning in result["warnings"]] == ["new_spike"]
    bounds = {"level": 95, "lower": widest["lower"][1], "upper": widest["upper"][1]}
    spike = {"position": 61, "timestamp": month(61), "value": 500} | bounds
    assert result["refresh"]["outside_interval"] == [spike]
    longer = stored.results(horizon=5)[0]
    assert (longer["refresh"], longer["warnings"]) == (result["refresh"], result["warnings"])


def test_drift_reselects(stored):
    stored.write(60, [value + 30 for value in WAVE[60:65]])
    refresh = stored.refreshed()["refresh"]
    assert (refresh["action"], refresh["reason"][:5]) == ("reselect", "Drift")


@pytest.mark.parametrize("mode", ["advance", "refit", "reselect"])
def test_a_named_mode_is_obeyed_and_a_new_series_is_selected(stored, mode):
    stored.write(60, [500])
    stored.write(0, WAVE[:50], "b")
    assert stored.run(mode)["actions"] == {mode: 1, "select": 1}


def test_points_before_the_start_reselect_in_any_mode(stored):
    stored.write(-2, WAVE[10:12])
    result = stored.refreshed("advance")
    assert (action_of(result), result["forecast"]["timestamps"][0]) == ("reselect", month(60))


def test_a_replaced_dataset_or_a_new_spec_selects_afresh_but_a_new_horizon_does_not(stored):
    stored.replace(monthly(WAVE[:61]))
    assert stored.run("advance")["actions"] == {"select": 1}
    assert stored.define(SEASONAL, horizon=4).json()["latest_run"]["actions"] == {"advance": 1}
    assert stored.define("drift").json()["latest_run"]["actions"] == {"select": 1}


def test_a_series_without_future_regressors_fails_and_then_goes_on_from_its_model(client, name):
    covered = PRICED | {"future_regressors": {"price": [1, 2, 3]}}
    stored = Stored(client, name, monthly(WAVE[:60], **covered), monthly(WAVE[:60], "b"))
    stored.define(SEASONAL)
    before = stored.results()[0]
    stored.write(60, WAVE[60:61])
    failure = stored.refreshed()
    assert (failure["status"], "'price'" in failure["error"]["message"]) == ("failed", True)
    stored.write(63, [], future_regressors={"price": [4]})
    after = stored.refreshed()
    assert (after["status"], action_of(after), after["model"]) == ("ok", "advance", before["model"])
    assert after["future_regressors"] == {"price": [2, 3, 4]}


def test_a_series_that_was_too_short_recovers(client, name):
    stored = Stored(client, name, monthly(WAVE[:5]), monthly(WAVE[:20], "b"))
    assert stored.define("seasonal_naive").json()["latest_run"]["counts"]["failed"] == 1
    stored.write(5, WAVE[5:13])
    result = stored.refreshed("advance")
    assert (action_of(result), result["forecast"]["point"]) == ("select", WAVE[1:4])


def test_a_fallback_is_selected_again_once_its_series_has_grown(client, name):
    stored = Stored(client, name, monthly(WAVE[:2]))
    stored.define("auto_arima")
    assert (stored.results()[0]["status"], action_of(stored.refreshed())) == ("fallback", "advance")
    stored.write(2, WAVE[2:40])
    result = stored.refreshed()
    assert (result["status"], action_of(result)) == ("ok", "reselect")


def test_a_failed_run_leaves_the_last_good_forecast_in_service_whatever_keep_runs(
    each_client, name
):
    stored = Stored(each_client, name, monthly([1, 2, 4]))
    stored.define({"type": "naive", "transform": "log"}, keep_runs=1)
    stored.run()
    good = stored.results()
    stored.write(3, [-1])
    assert [stored.run()["status"] for _ in range(2)] == ["failed", "failed"]
    assert (stored.run_numbers(), stored.results()) == ([4, 2], good)
    stored.write(3, [8])
    assert stored.refreshed()["forecast"]["point"] == pytest.approx([8, 8, 8])
    assert stored.run_numbers() == [5]


def test_setting_keep_runs_deletes_old_runs_and_starts_none(stored):
    stored.run(), stored.run()
    assert stored.define(SEASONAL, keep_runs=2).status_code == 200
    assert stored.run_numbers() == [3, 2]


def test_an_issued_forecast_never_changes(each_client, name):
    covered = PRICED | {"future_regressors": {"price": [1, 2, 3]}}
    stored = Stored(each_client, name, monthly(WAVE[:60], **covered))
    stored.define(SEASONAL)

    def first_run():
        return stored.results(run=1), stored.results(run=1, levels=50, include="fitted")

    issued = first_run()
    changes = (
        lambda: stored.write(
            60, [105], regressors={"price": [9]}, future_regressors={"price": [7] * 3}
        ),
        lambda: stored.write(58, [70]),
        lambda: stored.write(3, [WAVE[3]], regressors={"price": [40]}),
        lambda: stored.write(-1, [99], regressors={"price": [0]}),
        lambda: stored.replace(monthly(WAVE[5:50])),
    )
    for change in changes:
        change()
        assert stored.run()["status"] == "succeeded"
        assert first_run() == issued


def test_an_old_run_keeps_the_future_regressors_beyond_its_horizon(each_client, name):
    covered = PRICED | {"future_regressors": {"price": [1, 2, 3, 4, 0, 1]}}
    stored = Stored(each_client, name, monthly(WAVE[:60], **covered))
    stored.define(SEASONAL)
    before = stored.results(run=1, horizon=6)
    stored.write(60, [], future_regressors={"price": [9] * 8})
    assert stored.results(run=1, horizon=6) == before
    assert before[0]["future_regressors"] == covered["future_regressors"]
    assert stored.results(run=1, horizon=7)[0]["error"]["code"] == "missing_future_regressors"
    assert action_of(stored.refreshed()) == "advance"


def test_attributes_are_stored_changed_and_kept_by_the_runs_that_saw_them(each_client, name):
    tea, short = {"store": "7", "range": "tea"}, {"store": "8"}
    series = monthly(WAVE[:20], attributes=tea), monthly(WAVE[:3], "b", attributes=short)
    stored = Stored(each_client, name, *series)
    stored.define("seasonal_naive")
    stored.add({"id": "a", "attributes": {"range": "", "size": "L"}}).raise_for_status()
    stored.write(0, WAVE[:20], "c", attributes=tea)
    changed = {"store": "7", "size": "L"}
    assert [stored.read(series_id)["attributes"] for series_id in "abc"] == [changed, short, tea]
    assert stored.run()["counts"]["failed"] == 1
    assert [result["attributes"] for result in stored.results()] == [changed, short, tea]
    assert [result["attributes"] for result in stored.results(run=1, horizon=5)] == [tea, short]


@pytest.mark.parametrize("wrong", [slice(0, 40), slice(40, 60)], ids=["early", "late"])
def test_advancing_does_not_apply_old_repairs_to_corrected_values(client, name, wrong):
    values = np.random.default_rng(1).normal(100, 2, 60)
    misstated = values.copy()
    misstated[wrong] *= 20
    stored = Stored(client, name, monthly(misstated))
    stored.define("auto")
    assert stored.results(include="anomalies")[0]["anomalies"]
    stored.write(0, values.tolist())
    result = stored.refreshed("advance")
    assert action_of(result) == "refit"
    assert result["forecast"]["point"] == pytest.approx([100] * 3, rel=0.05)
