from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from app.schemas.schedules import ScheduleRequest
from app.services import schedules
from tests.services.benches import Bench

NIGHTLY = ScheduleRequest(cron="30 2 * * *", timezone="Europe/Berlin")


@pytest.fixture
def bench(database):
    return Bench(database)


def scheduled_model(bench, monkeypatch, moment):
    model = bench.add_model(1)
    bench.work_off()
    monkeypatch.setattr(schedules, "now", lambda: moment)
    with bench.database.write() as connection:
        schedules.put_schedule(connection, model, NIGHTLY)
    return model


@pytest.mark.parametrize(
    ("evening", "expected"),
    [
        ("2027-03-27T23:00Z", "2027-03-28T03:00+02:00"),
        ("2027-10-30T23:00Z", "2027-10-31T02:30+02:00"),
    ],
)
def test_replicas_fire_a_nightly_tick_once_when_the_clocks_change(
    bench, monkeypatch, evening, expected
):
    start = datetime.fromisoformat(evening)
    model, fired = scheduled_model(bench, monkeypatch, start), []
    with ThreadPoolExecutor(2) as replicas:
        for quarter in range(20):
            moment = start + timedelta(minutes=15 * quarter)
            arguments = (schedules.fire_if_due, model.id, moment)
            for look in [replicas.submit(bench.write, *arguments) for _ in range(2)]:
                look.result()
            if bench.chunks:
                fired.append(moment.astimezone(ZoneInfo("Europe/Berlin")).isoformat("T", "minutes"))
                bench.work_off()
    assert fired == [expected]
    assert (bench.latest_run(model).number, bench.latest_run(model).trigger) == (2, "schedule")


def test_a_week_of_downtime_is_caught_up_with_one_run(bench, monkeypatch):
    start = datetime.fromisoformat("2027-01-01T12:00Z")
    model = scheduled_model(bench, monkeypatch, start)
    for seconds in range(3):
        bench.write(schedules.fire_if_due, model.id, start + timedelta(days=7, seconds=seconds))
        bench.work_off()
    assert bench.latest_run(model).number == 2


def test_ticks_do_not_pile_up_behind_a_slow_run(bench, monkeypatch):
    start = datetime.fromisoformat("2027-01-01T12:00Z")
    model = scheduled_model(bench, monkeypatch, start)
    for days in range(1, 6):
        bench.write(schedules.fire_if_due, model.id, start + timedelta(days=days))
    assert bench.latest_run(model).number == 3  # The first, the slow one, and one that waits.
