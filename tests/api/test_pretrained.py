"""The pretrained network, with its real weights. One server loads it once for all these tests."""

import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import psutil
import pytest

from tests.api.stored import Stored
from tests.panels import member_weights, table_of
from tests.servers import ROOT, Server, environment

PRETRAINED = {"type": "pretrained"}
ALL_MEMBERS = {"type": "auto", "members": ["local", "global", "pretrained"]}
LENGTH, STEPS = 140, np.arange(200)
WEEK = np.array([0, 5, 10, 5, 20, 40, -30])
TRUTH = 100.0 + WEEK[STEPS % 7]
PROMOTION = 1.0 * (np.random.default_rng(1).random(len(STEPS)) < 0.2)


def daily(values, series_id="a", **fields):
    series = {"id": series_id, "start": "2024-01-01", "frequency": "D"}
    return series | {"values": np.where(np.isnan(values), None, values).tolist()} | fields


def noisy(seed=0):
    return (TRUTH + np.random.default_rng(seed).normal(0, 2, len(STEPS)))[:LENGTH]


def promoted(future):
    """A promotion adds 50."""
    return daily(
        noisy() + 50 * PROMOTION[:LENGTH],
        regressors={"promotion": PROMOTION[:LENGTH].tolist()},
        future_regressors={"promotion": future},
    )


def forecast(client, *series, model=PRETRAINED, horizon=7):
    body = {"series": series, "model": model, "horizon": horizon}
    reply = client.post("/v1/forecast", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()["results"]


@pytest.fixture(scope="module")
def weights_are_fetched():
    give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
    if find_spec("chronos") is None:
        give_up("the extra `pretrained` is not installed")
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache("amazon/chronos-2", "model.safetensors"), str):
        give_up("`forecastd fetch-pretrained` has not been run")


@pytest.fixture(scope="module")
def own_server(weights_are_fetched, tmp_path_factory):
    """On one thread, its only child process is the network's."""
    with Server(tmp_path_factory.mktemp("server"), threads=1, max_series_seconds=120) as server:
        yield server


@pytest.fixture
def client(own_server):
    return own_server.client


def test_it_continues_a_weekly_pattern_through_gaps(client):
    gappy = np.where(np.random.default_rng(2).random(LENGTH) < 0.15, np.nan, noisy())
    gappy[:9] = gappy[-2:] = np.nan
    results = forecast(client, daily(noisy()), daily(gappy, "b"))
    assert [member_weights(result) for result in results] == [{"pretrained": 1}] * 2
    whole, with_gaps = tables = np.array([table_of(result) for result in results])
    assert (np.diff(tables[:, :5], axis=1) > 0).all()
    np.testing.assert_allclose(whole[2], TRUTH[LENGTH:][:7], atol=4)
    np.testing.assert_allclose(with_gaps[2], TRUTH[LENGTH:][:7], rtol=0.1)
    assert np.mean(whole[4] - whole[0]) == pytest.approx(2 * 1.96 * 2, rel=0.6)


def test_neither_other_series_nor_the_horizon_nor_units_change_a_forecast(client):
    (alone,) = forecast(client, daily(noisy()))
    huge, same = forecast(client, daily(1e60 * noisy(), "b"), daily(noisy()), horizon=90)
    np.testing.assert_allclose(table_of(same)[:, :7], table_of(alone), rtol=1e-12)
    np.testing.assert_allclose(table_of(huge), 1e60 * table_of(same), rtol=0.01)


def test_the_local_model_stands_in_where_the_values_never_change(client):
    series = [daily([7.0]), daily([7.0] * 30, "b"), daily([0.0] * 30, "c")]
    local = forecast(client, *series, model={"type": "auto", "members": ["local"]})
    for ours, expected in zip(forecast(client, *series), local, strict=True):
        np.testing.assert_allclose(table_of(ours), table_of(expected))


def test_it_uses_regressors_and_holidays(client):
    future = [0, 1, 0, 0, 1, 0, 0]
    (result,) = forecast(client, promoted(future), model=PRETRAINED | {"holidays": "DE"})
    expected = TRUTH[LENGTH:][:7] + 50 * np.array(future)
    np.testing.assert_allclose(result["forecast"]["point"], expected, atol=12)


def test_a_regressor_that_has_never_changed_is_ignored(client):
    columns = {"regressors": {"price": [0.7] * LENGTH}, "future_regressors": {"price": [0.8] * 7}}
    plain, priced = forecast(client, daily(noisy()), daily(noisy(), "b", **columns))
    np.testing.assert_allclose(table_of(priced), table_of(plain))


def test_it_is_a_third_member(client):
    series = [daily(noisy(seed), f"s{seed}") for seed in range(2)]
    for result in forecast(client, *series, model=ALL_MEMBERS):
        assert member_weights(result).keys() == {"local", "global", "pretrained"}
        assert sum(member_weights(result).values()) == pytest.approx(1)
        np.testing.assert_allclose(result["forecast"]["point"], TRUTH[LENGTH:][:7], atol=4)


def test_a_fold_of_a_backtest_is_the_forecast_of_a_call(client):
    body = {"series": [daily(noisy())], "models": [PRETRAINED], "horizon": 7, "windows": 2}
    (result,) = client.post("/v1/backtest", json=body).json()["results"]
    (called,) = forecast(client, daily(noisy()[:-7]))
    assert result["models"][0]["folds"][1]["point"] == called["forecast"]["point"]


def test_a_refresh_asks_the_network_again(client, name):
    stored = Stored(client, name, daily(noisy()[:-1]))
    stored.define(PRETRAINED, horizon=7)
    stored.add({"id": "a", "start": "2024-05-19", "values": [noisy()[-1]]})
    refreshed, (called,) = stored.refreshed("advance"), forecast(client, daily(noisy()))
    np.testing.assert_allclose(table_of(refreshed), table_of(called))


def test_a_stored_model_is_read_without_the_network(own_server, client, name):
    stored = Stored(client, name, promoted([0] * 7))
    stored.define(PRETRAINED, horizon=7)
    issued = table_of(stored.results()[0])
    np.testing.assert_allclose(issued, table_of(forecast(client, promoted([0] * 7))[0]))
    (network,) = (server := psutil.Process(own_server.process.pid)).children()
    network.kill()
    network.wait()

    np.testing.assert_allclose(table_of(stored.results(horizon=5)[0]), issued[:, :5])
    future = [1, 0, 0, 0, 0, 0, 0, 0, 1, 0]
    body = {"future_regressors": {"a": {"promotion": future}}, "horizon": 10}
    (what_if,) = client.post(f"{stored.model}/forecast", json=body).json()["results"]
    point = np.array(what_if["forecast"]["point"])
    np.testing.assert_allclose(point[:7] - issued[2], 50 * np.array(future[:7]), atol=5)
    np.testing.assert_allclose(point, TRUTH[LENGTH:][:10] + 50 * np.array(future), atol=15)
    assert not server.children()


def test_fetching_names_the_folder_of_the_weights(weights_are_fetched, tmp_path):
    def fetch(**settings):
        command = [sys.executable, "-m", "app", "fetch-pretrained"]
        offline = environment(**settings) | {"HF_HUB_OFFLINE": "1"}
        return subprocess.run(command, cwd=ROOT, env=offline, capture_output=True, text=True)

    assert "chronos-2" in fetch().stdout
    failed = fetch(pretrained_model=tmp_path / "absent")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "FORECASTD_PRETRAINED_MODEL" in failed.stderr
