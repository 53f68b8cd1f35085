"""A dataset and a model of the same name, as the tests of stored resources use them."""

import numpy as np


def monthly(values, series_id="a", **fields):
    return {
        "id": series_id,
        "values": list(values),
        "start": "2015-01-01",
        "frequency": "MS",
    } | fields


def month(position):
    return str(np.datetime64("2015-01") + np.timedelta64(position, "M")) + "-01"


def wave(length):
    """A seasonal series whose noise is bounded, so that no point is a spike by chance."""
    steps = np.arange(length)
    noise = np.random.default_rng(5).uniform(-2, 2, length)
    return (100 + 10 * np.sin(steps * np.pi / 6) + noise).tolist()


def pages(client, path, key="items", **query):
    """Each page's items."""
    reply = client.get(path, params=query).json()
    following = reply["next"] and pages(client, path, key, **query | {"cursor": reply["next"]})
    return [reply[key], *(following or [])]


class Stored:
    def __init__(self, client, name, *series):
        self.client, self.name = client, name
        self.dataset, self.model = f"/v1/datasets/{name}", f"/v1/models/{name}"
        assert client.put(self.dataset, json={"series": series}).status_code == 201

    def replace(self, *series):
        reply = self.client.put(self.dataset, params={"replace": True}, json={"series": series})
        assert reply.status_code == 200

    def add(self, *series):
        return self.client.post(f"{self.dataset}/observations", json={"series": series})

    def write(self, position, values, series_id="a", **fields):
        reply = self.add({"id": series_id, "start": month(position), "values": values} | fields)
        assert reply.status_code == 200, reply.text

    def read(self, series_id="a"):
        reply = self.client.get(f"{self.dataset}/series", params={"id": series_id})
        return reply.json()["items"][0]

    def define(self, model="naive", **fields):
        spec = {"type": model} if isinstance(model, str) else model
        body = {"dataset": self.name, "model": spec, "horizon": 3} | fields
        return self.client.put(self.model, params={"wait": 120}, json=body)

    def run(self, mode="auto"):
        reply = self.client.post(f"{self.model}/runs", params={"wait": 120}, json={"mode": mode})
        assert reply.status_code == 201, reply.text
        return reply.json()

    def run_numbers(self):
        return [run["number"] for run in self.client.get(f"{self.model}/runs").json()["items"]]

    def results(self, **query):
        reply = self.client.get(f"{self.model}/forecast", params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()["results"]

    def refreshed(self, mode="auto"):
        """The first series' result in a new run."""
        return self.results(run=self.run(mode)["number"])[0]

    def accuracy(self, **query):
        reply = self.client.get(f"{self.model}/accuracy", params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()
