from datetime import timedelta

import pytest

from app.outbound.webhooks import Outcome
from app.schemas.webhooks import WebhookRequest
from app.services import runs, webhooks
from app.store.webhooks import attempts_before, find_planned
from tests.services.benches import Bench


@pytest.fixture
def bench(database):
    """With one message planned. Nothing is sent here: the tests supply the outcomes."""
    bench = Bench(database)
    bench.model = bench.add_model(1)
    with database.write() as connection:
        webhooks.put_webhook(connection, bench.model, WebhookRequest(url="https://app.invalid/"))
    bench.work_off()
    return bench


def attempt(bench, outcome):
    with bench.database.read() as connection:
        planned = find_planned(connection, bench.deliveries.pop()[0])
    for _ in range(2):  # A job may be repeated.
        bench.write(webhooks.record_attempt, *planned, outcome)


def test_a_message_is_retried_for_about_three_days_under_one_id(bench):
    delays = []
    while bench.deliveries:
        delays.append(bench.deliveries[-1][1])
        attempt(bench, Outcome(500, "No."))
    with bench.database.read() as connection:
        log = attempts_before(connection, bench.model.id, None, 100)
    assert [row.attempt for row in log] == list(range(11, 0, -1))
    assert len({(row.message_id, row.payload) for row in log}) == 1
    assert delays[:-1] == sorted(delays[:-1])
    assert 3 < sum(delays) / 86_400 < 3.5
    assert log[0].next_attempt_at is None


def test_retry_after_is_heeded_up_to_a_day(bench):
    for asked, expected in ((600, 600), (1e30, 86_400)):
        attempt(bench, Outcome(429, "Later.", asked))
        assert bench.deliveries[-1][1] == expected


def test_a_receiver_that_is_gone_gets_no_more_messages(bench):
    attempt(bench, Outcome(410, "Gone."))
    bench.write(runs.request_run, bench.model)
    bench.work_off()
    assert bench.deliveries == []


def test_an_old_secret_signs_for_a_day_and_only_for_its_own_receiver(bench, monkeypatch):
    def put(url):
        with bench.database.write() as connection:
            request = WebhookRequest(url=url, rotate_secret=True)
            secret = webhooks.put_webhook(connection, bench.model, request)[0].secret
            return secret, find_planned(connection, bench.deliveries[0][0])[1]

    first, moved = put("https://other.invalid/")
    second, rotated = put("https://other.invalid/")
    assert webhooks.signing_secrets(moved) == [first]
    assert webhooks.signing_secrets(rotated) == [second, first]
    monkeypatch.setattr(webhooks, "now", lambda: rotated.rotated_at + timedelta(days=1))
    assert webhooks.signing_secrets(rotated) == [second]
