from functools import partial

from app.services.run_ends import RunName, on_end
from tests.services.benches import Bench


def test_only_those_who_wait_for_a_run_hear_of_its_end_and_they_find_it_stored(database):
    bench, heard = Bench(database), []
    model = bench.add_model(3)

    def look(number):
        heard.append((number, bench.latest_run(model).status))

    with (
        on_end(RunName(model.name, "forecast", 1), partial(look, 1)),
        on_end(RunName(model.name, "forecast", 2), partial(look, 2)),
    ):
        bench.work_off()
    assert heard == [(1, "succeeded")]
