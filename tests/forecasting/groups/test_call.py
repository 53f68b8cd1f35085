from dataclasses import replace

import numpy as np
import pytest

from app.errors import InvalidInput
from app.forecasting.groups.call import forecast_with_groups
from app.forecasting.pipeline.batch import forecast_batch
from app.forecasting.pipeline.report import ForecastOptions
from tests.forecasts import MONTHLY, budget, seasonal_series, series_of, spec_of

GROUPS = {"company": [], "store": ["store"], "item": ["item"]}
LOCAL = {"type": "auto", "members": ["local"]}
ETS = {"type": "ets"}


def panel(values=lambda i: seasonal_series(seed=i, noise=4), time=MONTHLY, more=lambda i: {}):
    attributes = [{"store": store, "item": item} for store in "12" for item in "abc"]
    return [
        series_of(values(i), id=f"s{i}", attributes=named, **time, **more(i))
        for i, named in enumerate(attributes)
    ]


def forecast(series, spec=ETS, horizon=6, groups=GROUPS, **options):
    options = ForecastOptions(horizon, **options)
    return forecast_with_groups(spec_of(spec), series, groups, options, budget())


def assert_adds_up(results, groups, part="forecast"):
    for group in (group for level in groups.values() for group in level):
        members = [
            result[part]["mean"]
            for result in results
            if part in result and group["attributes"].items() <= result["attributes"].items()
        ]
        assert group["series_count"] == len(members)
        assert group[part]["mean"] == pytest.approx(np.sum(members, axis=0), rel=1e-9)


def test_every_part_adds_up_and_moves_with_the_mean():
    series = panel()
    results, groups = forecast(series, cumulative=True, aggregate="QS", include=["components"])
    assert [[g["id"] for g in level] for level in groups.values()] == [
        ["company"],
        [*"12"],
        [*"abc"],
    ]
    for part in ("forecast", "cumulative", "aggregate"):
        assert_adds_up(results, groups, part)
    options = ForecastOptions(6, include=["components"])
    alone = forecast_batch(spec_of(ETS), series[:1], options, budget())[0].result
    shift, ahead = results[0]["adjustment"], results[0]["forecast"]
    assert np.abs(shift).min() > 0
    assert ahead["point"] == pytest.approx(alone["forecast"]["point"] + shift)
    upper = alone["forecast"]["intervals"][1]["upper"]
    assert ahead["intervals"][1]["upper"] == pytest.approx(upper + shift)
    moved = results[0]["components"]["adjustment"] - alone["components"]["adjustment"]
    assert moved == pytest.approx(shift)
    plain = forecast(series, horizon=3)[0][0]["forecast"]
    assert plain["intervals"][1]["upper"] == pytest.approx(ahead["intervals"][1]["upper"][:3])


def test_a_groups_intervals_allow_for_series_that_move_together():
    common = np.random.default_rng(9).normal(0, 10, 72)
    results, groups = forecast(panel(lambda i: seasonal_series(seed=i, noise=1) + common))

    def width(result):
        return np.ptp([result["forecast"]["intervals"][1][side][0] for side in ("lower", "upper")])

    assert width(groups["company"][0]) == pytest.approx(sum(map(width, results)), rel=0.1)


def test_sparse_series_are_never_negative_and_still_mostly_zero():
    rates = [0.02, 0.1, 0.2, 0.3, 5, 0.05]
    series = panel(lambda i: np.random.default_rng(i).poisson(rates[i] * np.linspace(2, 0.5, 90)))
    results, groups = forecast(series, LOCAL)
    assert_adds_up(results, groups)
    for result in results:
        assert result["forecast"]["mean"].min() >= 0
    assert results[2]["adjustment"].all()
    assert not results[2]["forecast"]["intervals"][1]["lower"].any()


def test_floors_ceilings_and_closed_days_hold():
    results, groups = forecast(panel(), ETS | {"floor": 118, "ceiling": 128}, 12)
    assert_adds_up(results, groups)
    for result, count in [(results[0], 1), (groups["company"][0], 6)]:
        ahead = result["forecast"]
        numbers = [ahead["mean"], ahead["intervals"][1]["lower"], ahead["intervals"][1]["upper"]]
        assert (np.min(numbers), np.max(numbers)) == (118 * count, 128 * count)
    open_days = np.arange(72) % 12 != 2
    series = panel(lambda i: seasonal_series(seed=i) * (open_days | (i > 2)))
    results, groups = forecast(series, {"type": "seasonal_naive", "season_length": 12})
    assert [r["forecast"]["mean"][2] for r in (*results[:3], groups["store"][0])] == [0] * 4


def test_a_group_whose_own_forecast_is_negative_does_not_empty_its_series():
    falling = np.maximum(np.linspace(2_000, -100, 72), 0) + np.arange(72) % 2
    series = panel(lambda i: seasonal_series(seed=i) / 10 if i else falling)
    results, groups = forecast(series, {"type": "drift"}, groups={"company": []})
    assert groups["company"][0]["forecast"]["mean"][-1] > 0
    assert_adds_up(results, groups)


def test_late_series_new_ones_and_gaps_keep_their_place_in_the_sum():
    series = panel(lambda i: np.full(24, 10.0))
    series[0] = series[0].head(21)
    series[1] = series[1].tail(10)
    series[2].values[15] = np.nan
    results, groups = forecast(series, {"type": "naive"}, history=24)
    assert {result["forecast"]["timestamps"][0] for result in results} == {"2017-01-01"}
    assert groups["company"][0]["history"]["values"].tolist() == [50] * 14 + [60] * 10
    assert groups["company"][0]["forecast"]["mean"] == pytest.approx([60] * 6)


def test_a_failed_series_is_named_by_its_groups():
    series = panel()
    for i in (0, 3):
        series[i] = replace(series[i], values=-series[i].values)
    results, groups = forecast(series, ETS | {"transform": "log"}, history=1)
    (company,), (lost, *sound) = groups["company"], groups["item"]
    assert "'s0', 's3'" in company["warnings"][-1]["message"]
    assert company["history"]["values"] == pytest.approx(
        sum(series[i].values[-1] for i in (1, 2, 4, 5))
    )
    assert (lost["status"], lost["error"]["code"]) == ("failed", "failed_series")
    assert not any(group["warnings"] for group in sound)
    assert_adds_up(results, groups | {"item": sound})


def test_a_promotion_of_one_item_reaches_its_groups():
    on = np.random.default_rng(0).random((6, 72)) < 0.2
    lifts = [60, 5, 20, 0, 40, 10]

    def forecast_with(future):
        def promotions(i):
            ahead = future if i == 0 else [0, 0]
            return {"regressors": {"on": [*1.0 * on[i]]}, "future_regressors": {"on": ahead}}

        series = panel(lambda i: seasonal_series(seed=i) + lifts[i] * on[i], more=promotions)
        results, groups = forecast(
            series, {"type": "sarimax", "order": [0, 1, 1], "seasonal_order": [0, 1, 1, 12]}, 2
        )
        chosen = [results[0], groups["store"][0], groups["company"][0], groups["store"][1]]
        return np.array([result["forecast"]["mean"][1] for result in chosen])

    assert forecast_with([0, 1]) - forecast_with([0, 0]) == pytest.approx([60, 60, 60, 0], abs=9)


def test_a_promotion_too_faint_for_a_large_groups_model_still_reaches_it():
    rng = np.random.default_rng(0)
    on, values = 1.0 * (rng.random(60) < 0.15), rng.normal(100, 5, (8, 60)) + rng.normal(0, 5, 60)
    others = [series_of(row * 10, id=str(i)) for i, row in enumerate(values[1:])]

    def company(promoted):
        regressors = {"regressors": {"on": [*on]}, "future_regressors": {"on": [promoted]}}
        series = [series_of(values[0] + 40 * on, **regressors), *others]
        results, groups = forecast(series, LOCAL, 1, {"all": []})
        return np.array([result["forecast"]["mean"][0] for result in (results[0], *groups["all"])])

    item, whole = company(1) - company(0)
    assert whole == pytest.approx(item, rel=0.2)


def test_an_event_or_a_stock_out_of_one_item_reaches_its_groups():
    flat = 100 + np.random.default_rng(0).normal(size=(6, 72))
    values = flat.copy()
    values[0, [10, 27, 41, 55]] += 60
    values[1, 68:] = 0
    fairs = ["2015-11-01", "2017-04-01", "2018-06-01", "2019-08-01", "2021-02-01"]
    spec = {
        "type": "sarimax",
        "order": [0, 1, 1],
        "events": [{"name": "fair", "dates": fairs, "ids": ["s0"]}],
        "exclude": [{"from": "2020-09-01", "to": "2020-12-01", "ids": ["s1"]}],
    }
    results, groups = forecast(panel(values.__getitem__), spec, 2)
    assert results[0]["forecast"]["mean"] == pytest.approx([100, 160], abs=3)
    assert groups["company"][0]["forecast"]["mean"] == pytest.approx([600, 660], abs=3)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"start": "2015-01-01", "frequency": "D"}, "mixed_frequencies"),
        ({}, "mixed_frequencies"),
        (MONTHLY, "unknown_attribute"),
    ],
)
def test_what_cannot_be_summed_is_refused(change, code):
    groups = {"region": ["region"]} if code == "unknown_attribute" else GROUPS
    with pytest.raises(InvalidInput) as refusal:
        forecast([*panel(), series_of([1, 2, 3], **change)], groups=groups)
    assert refusal.value.code == code
