"""Databases that earlier versions wrote. If this fails, mend the code and not the files."""

import gzip
import json

import psycopg
import pytest

from tests.fleets import every_item, finished_run
from tests.servers import Server
from tests.store.keep_database import KEPT


def assert_holds(actual, expected, where):
    """A later version may add fields, and another machine may round differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(actual[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for item, value in zip(actual, expected, strict=True):
            assert_holds(item, value, where)
    else:
        assert actual == pytest.approx(expected), where


@pytest.mark.parametrize("folder", sorted(KEPT.iterdir()), ids=lambda folder: folder.name)
def test_a_kept_database_opens_whole_and_can_be_carried_on(folder, tmp_path, database_settings):
    url = database_settings.get("database_url")
    contents, replies = (
        gzip.decompress((folder / f"{'postgresql' if url else 'sqlite'}-{name}.gz").read_bytes())
        for name in ("database", "replies.json")
    )
    if url:
        with psycopg.connect(url) as connection:
            connection.execute(contents)
    else:
        (tmp_path / "data").mkdir()
        (tmp_path / "data" / "forecastd.db").write_bytes(contents)

    with Server(tmp_path, **database_settings) as server:
        client = server.client
        for path, expected in json.loads(replies).items():
            assert_holds(client.get(f"/v1/{path}").json(), expected, path)
        assert finished_run(client, "unfinished")["status"] == "succeeded"

        point = {"id": "s0", "timestamps": ["2023-02-01"], "values": [106]}
        client.post("/v1/datasets/sales/observations", json={"series": [point]}).raise_for_status()
        for model in every_item(client, "/v1/models"):
            path = f"/v1/models/{model['name']}/runs?wait=120"
            run = client.post(path, json={"mode": "advance"}).json()
            assert (run["status"], run["counts"]["failed"]) == ("succeeded", 0), model["name"]
            assert list(run["actions"]) == ["advance"], model["name"]

        # A model that an earlier edition of `auto` chose is chosen again. Else its corrected
        # past calls for a refit.
        for_auto = "reselect" if folder.name in ("revision-0002", "0.1.0") else "refit"
        for name, action in (("auto", for_auto), ("sarimax", "advance")):
            assert client.post(f"/v1/models/{name}/runs?wait=120").json()["actions"] == {action: 1}
