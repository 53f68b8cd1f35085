import numpy as np
import pandas as pd
import pytest

from app.forecasting.series.merging import merge
from app.schemas.observations import ObservationsInput
from app.schemas.series import SeriesInput
from app.settings import Limits

LIMITS = Limits()


def hourly(times):
    values = (100 + 50 * (times.hour == 8)).tolist()
    return {"values": values, "timestamps": [time.isoformat() for time in times]}


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Toronto", "Australia/Lord_Howe"])
def test_changing_offsets_give_a_zone_that_changes_its_clocks_alike(zone):
    times = pd.date_range("2024-03-01", "2024-12-01", freq="h", tz=zone)
    series = SeriesInput(**hourly(times[:1200])).to_series(LIMITS)
    assert series.timestamps(0, len(times)) == tuple(time.isoformat() for time in times)


def test_offsets_that_no_zone_has_leave_the_latest_for_the_future():
    stamps = ["2024-06-01T00:00+01:00", "2024-06-01T01:00+01:00", "2024-06-01T05:00+04:00"]
    series = SeriesInput(values=[1, 2, 3], timestamps=stamps).to_series(LIMITS)
    assert series.timestamp(3) == "2024-06-01T06:00:00+04:00"


def test_a_stored_series_gets_its_zone_when_its_offset_first_changes():
    times = pd.date_range("2024-10-20", "2024-10-28", freq="h", tz="Europe/Berlin")
    stored = SeriesInput(**hourly(times[:160])).to_series(LIMITS)
    merged = merge(stored, ObservationsInput(**hourly(times[160:])).to_observations(LIMITS), LIMITS)
    assert (stored.timeline.zone, merged.series.timeline.zone) == ("+02:00", "Europe/Berlin")
    assert merged.changes_past  # Earlier runs must keep the timestamps that they issued.


def test_the_daily_peak_is_forecast_at_its_local_hour(client):
    times = pd.date_range("2024-03-04", "2024-04-01 23:00", freq="h", tz="Europe/Berlin")
    body = {"series": [hourly(times)], "horizon": 24}
    forecast = client.post("/v1/forecast", json=body).json()["results"][0]["forecast"]
    assert forecast["timestamps"][np.argmax(forecast["point"])] == "2024-04-02T08:00:00+02:00"
    assert forecast["point"][7:9] == pytest.approx([100, 150], abs=5)
