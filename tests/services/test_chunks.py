import random
from datetime import timedelta

import pytest

from app.services import chunks, runs
from app.services.slices import Task, compute_slice
from app.settings import Limits
from app.store.results import bodies_at, decode_result
from app.store.runs import update_run
from tests.services.benches import Bench


@pytest.fixture
def bench(database):
    return Bench(database)


def results_of(bench, run):
    with bench.database.read() as connection:
        return list(map(decode_result, bodies_at(connection, run.id, range(run.total)).values()))


def test_repeated_split_and_interleaved_chunks_leave_one_result_for_each_series(bench):
    for seed in range(5):
        draw, model, in_hand = random.Random(seed), bench.add_model(45), []
        while bench.chunks or in_hand:
            if in_hand and (not bench.chunks or draw.random() < 0.5):
                chunk, rows = in_hand.pop(draw.randrange(len(in_hand)))
                bench.record(chunk, rows[: draw.randint(0, len(rows))])
                continue
            chunk = draw.choice(bench.chunks)
            if draw.random() < 0.7:  # Otherwise it is handed out again.
                bench.chunks.remove(chunk)
            if chunk.end - chunk.first > 1 and draw.random() < 0.1:
                bench.write(chunks.isolate_crash, chunk)
            if computed := bench.compute(chunk, threads=draw.choice([1, 3])):
                in_hand.append(computed)

        run = bench.latest_run(model)
        assert (run.status, run.done, run.counts["ok"]) == ("succeeded", 45, 45)
        assert [result["id"] for result in results_of(bench, run)] == [f"s{i}" for i in range(45)]


def crash_on(bench, positions, bystanders=()):
    """Those at `positions` kill the process. `bystanders` are in hand, or waiting, each time."""
    waits = dict.fromkeys(bystanders, 3)
    while bench.chunks:
        chunk = bench.chunks.pop(0)
        held = range(chunk.first, chunk.end)
        if not chunk.is_isolated and any(at in held for at in (*positions, *bystanders)):
            bench.write(chunks.isolate_crash, chunk)
        elif waits.get(chunk.first):
            waits[chunk.first] -= 1
            bench.write(chunks.isolate_crash, chunk)
        elif chunk.is_isolated and not bench.write(chunks.begin_isolated_retry, chunk):
            continue
        elif chunk.first in positions:
            bench.chunks.append(chunk)
        elif computed := bench.compute(chunk):
            bench.record(*computed)


def test_a_series_that_kills_its_process_fails_alone(bench):
    model = bench.add_model(40)
    crash_on(bench, [17], bystanders=[3, 16, 39])
    run = bench.latest_run(model)
    assert (run.status, run.counts["ok"], run.counts["failed"]) == ("succeeded", 39, 1)
    error = results_of(bench, run)[17]["error"]
    assert error["code"] == "crashed"
    assert "'s17'" in error["message"]


def test_a_run_in_which_many_series_kill_the_process_fails(bench):
    model = bench.add_model(40)
    crash_on(bench, range(40))
    run = bench.latest_run(model)
    assert (run.status, run.error["code"], run.done) == ("failed", "crashed", 3)


def test_an_interrupted_series_is_not_stored_as_out_of_time(bench):
    bench.add_model(24)
    task, (batch, compute) = Task(0, Limits()), bench.plan(bench.chunks[0])

    def interrupted(budget, threads, keep_going):
        def after(series_id):
            if series_id == "s1":
                task.interrupt()
            return keep_going(series_id)

        return compute(budget, threads, after)

    assert [row.position for row in compute_slice(task, batch, interrupted, 1)] == [0]


@pytest.mark.parametrize(("count", "done_by_then"), [(24, 2), (8, 0)])
def test_a_slice_says_when_it_has_too_few_series_left_for_the_cores(bench, count, done_by_then):
    bench.add_model(count)
    (batch, compute), done, told_at = bench.plan(bench.chunks[0]), [], []

    def one_by_one(budget, _threads, keep_going):
        return compute(budget, 1, lambda series_id: done.append(series_id) or keep_going(series_id))

    compute_slice(Task(0, Limits()), batch, one_by_one, 2, lambda: told_at.append(len(done)))
    assert told_at[0] == done_by_then


def test_a_slice_reads_no_more_series_than_fit_in_memory(bench, monkeypatch):
    bench.add_model(80)
    monkeypatch.setattr(chunks, "BYTES_PER_NUMBER", 1)
    for allowed, expected in ((3 * 6 * 8, 3), (1, 1)):
        monkeypatch.setattr(chunks, "SLICE_BYTES", allowed)
        assert len(bench.plan(bench.chunks[0])[0].series) == expected


def test_a_small_run_has_its_turn_before_a_large_one_that_came_first(bench):
    bench.add_model(400)
    large, bench.chunks = bench.chunks, []
    bench.add_model(20)
    assert max(chunk.priority for chunk in bench.chunks) < min(chunk.priority for chunk in large)


def test_runs_of_one_model_never_overlap(bench):
    model = bench.add_model(8)
    first = bench.latest_run(model)
    bench.write(runs.request_run, model)
    assert {chunk.run_id for chunk in bench.chunks} == {first.id}
    bench.write(runs.cancel_run, model.name, "forecast", 1)
    bench.work_off()
    second = bench.latest_run(model)
    assert (second.number, second.status) == (2, "succeeded")
    assert results_of(bench, first) == []


@pytest.mark.parametrize(("seconds", "expected"), [(0.01, 1), (0.6, 3), (60, 8)])
def test_a_run_that_was_quick_last_time_is_cut_into_fewer_chunks(bench, seconds, expected):
    model = bench.add_model(24)
    bench.work_off()
    last = bench.latest_run(model)
    with bench.database.write() as connection:
        update_run(connection, last.id, started_at=last.finished_at - timedelta(seconds=seconds))
    bench.write(runs.request_run, model)
    assert len(bench.chunks) == expected


def test_deleting_a_run_under_way_starts_the_next(bench):
    model = bench.add_model(8)
    first, in_hand = bench.latest_run(model), bench.compute(bench.chunks[0])
    bench.write(runs.request_run, model)
    bench.write(runs.delete_run, model.name, "forecast", 1)
    bench.record(*in_hand)
    bench.work_off()
    assert (bench.latest_run(model).status, results_of(bench, first)) == ("succeeded", [])
