"""The services on a real database, with the test in the place of the job engine."""

import uuid

from app.schemas.models import ModelRequest
from app.schemas.series import SeriesInput
from app.services import chunks, datasets, models, runs
from app.services.slices import Task, compute_slice
from app.settings import Limits
from app.store.models import get_model
from app.store.runs import latest_run
from tests.fleets import monthly_series


class Bench:
    """Also the queue, which only keeps lists."""

    def __init__(self, database):
        self.database, self.chunks, self.deliveries = database, [], []
        self.stages, self.pulls = [], []

    def enqueue_chunk(self, _connection, chunk):
        self.chunks.append(chunk)

    def enqueue_stage(self, _connection, job):
        self.stages.append(job)

    def enqueue_pull(self, _connection, pull_id, _source):
        self.pulls.append(pull_id)

    def enqueue_delivery(self, _connection, delivery_id, delay):
        self.deliveries.append((delivery_id, delay))

    def add_model(self, count):
        """A model over `count` series, whose first run is queued."""
        name, limits = uuid.uuid4().hex, Limits()
        series = [SeriesInput(**item).to_series(limits) for item in monthly_series(count, 6)]
        with self.database.write() as connection:
            datasets.put_dataset(connection, name, series, replace=False)
            request = ModelRequest(dataset=name, model={"type": "naive"}, horizon=2)
            models.put_model(connection, self, name, request, limits)
            return get_model(connection, name)

    def write(self, action, *arguments):
        with self.database.write() as connection:
            return action(connection, self, *arguments)

    def plan(self, chunk):
        with self.database.read() as connection:
            return chunks.plan_slice(connection, chunk)

    def compute(self, chunk, threads=1):
        """The arguments of `record`, or None if there is nothing to do."""
        planned = self.plan(chunk)
        return planned and (chunk, compute_slice(Task(chunk.run_id, Limits()), *planned, threads))

    def record(self, chunk, rows):
        with self.database.write() as connection:
            runs.mark_running(connection, chunk.run_id)
        self.write(chunks.record_results, chunk, rows)

    def work_off(self):
        while self.chunks:
            if computed := self.compute(self.chunks.pop(0)):
                self.record(*computed)

    def latest_run(self, model):
        with self.database.read() as connection:
            return latest_run(connection, model.id, "forecast")
