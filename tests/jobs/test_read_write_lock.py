import threading
import time
from concurrent.futures import ThreadPoolExecutor

from app.jobs.read_write_lock import ReadWriteLock


def test_one_who_works_alone_meets_nobody():
    floor, present = ReadWriteLock(), set()

    def visit(number):
        with floor.alone() if number % 5 == 0 else floor.shared():
            present.add(number)
            time.sleep(0.001)
            met = set(present)
            present.remove(number)
        return met

    with ThreadPoolExecutor(8) as threads:
        company = list(threads.map(visit, range(200)))
    assert company[::5] == [{number} for number in range(0, 200, 5)]


def test_those_who_share_work_side_by_side():
    floor, together = ReadWriteLock(), threading.Barrier(3, timeout=60)

    def visit(_):
        with floor.shared():
            return together.wait()

    with ThreadPoolExecutor(3) as threads:
        assert sorted(threads.map(visit, range(3))) == [0, 1, 2]
