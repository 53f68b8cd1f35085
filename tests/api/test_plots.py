import io
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from tests.api.test_models import AIRLINE

ODD_ID = "销售 판매 $x^2$ <script>\"&'\n\x1b-->"
SERIES = [
    AIRLINE | {"id": ODD_ID},
    {"id": "one", "values": [5], "start": "2024-01-01", "frequency": "D"},
    {"id": "constant", "values": [0.1] * 30, "start": "0001-01-01", "frequency": "YS"},
    {"id": "extreme", "values": [1e100, None, -1e100, 0, 1e-300, 3] * 4 + [None]},
    {"id": "seconds", "values": [1, 3, 2, 4] * 3, "start": "2024-01-01", "frequency": "s"},
    {"id": "long", "values": np.random.default_rng(0).normal(size=30_000).cumsum().tolist()},
]
OF_DATASETS = [
    f"/v1/datasets/plotted/plots/{plot}" for plot in ("overview", "decomposition", "lag")
]
OF_MODELS = [f"/v1/models/plotted/plots/{plot}" for plot in ("forecast", "residuals", "backtest")]


@pytest.fixture(scope="module", autouse=True)
def _plotted(client):
    client.put("/v1/datasets/plotted", json={"series": SERIES})
    body = {"dataset": "plotted", "model": {"type": "drift"}, "horizon": 3}
    client.put("/v1/models/plotted", json=body)
    assert client.post("/v1/models/plotted/backtests").json()["status"] == "succeeded"


def texts(client, path, **query):
    reply = client.get(f"{path}.svg", params=query)
    assert (reply.status_code, reply.headers["content-type"]) == (200, "image/svg+xml"), reply.text
    assert len(reply.content) < 1_000_000
    picture = ElementTree.fromstring(reply.content)
    assert picture.find(".//{*}script") is None
    return [element.text for element in picture.iterfind(".//{*}text")]


@pytest.mark.parametrize("path", OF_DATASETS + OF_MODELS)
def test_each_picture_is_a_png_or_an_svg_whose_title_is_the_id_as_text(client, path):
    assert "销售 판매 $x^2$ <script>\"&'  -->" in texts(client, path, id=ODD_ID)
    reply = client.get(f"{path}.png")
    assert reply.headers["content-type"] == "image/png"
    assert (imread(io.BytesIO(reply.content))[..., 0] < 0.9).mean() > 0.01


@pytest.mark.parametrize("path", OF_DATASETS + OF_MODELS)
def test_awkward_series_are_drawn_too(client, path):
    for series in SERIES[1 + path.endswith("backtest") :]:
        assert series["id"] in texts(client, path, id=series["id"])


def test_options_change_what_is_drawn(client):
    overview, decomposition, lag = OF_DATASETS
    shown = texts(client, overview, transform="log", d=1, D=1)
    assert "Values: 131 · After the log transform and differencing with d=1, D=1" in shown
    shown = " ".join(texts(client, decomposition, season_length="3,12"))
    assert ("Season of 3 steps" in shown, "Season of 12 steps" in shown) == (True, True)
    r = np.corrcoef(AIRLINE["values"][12:], AIRLINE["values"][:-12])[0, 1]
    assert f"Lag 12, r = {r:.2f}" in texts(client, lag, lag=[12, 500])
    assert texts(client, lag, lag="12,500") == texts(client, lag, lag=[12, 500])
    assert "Drift · the last 24 of 144 points" in texts(client, OF_MODELS[0], history=24)


def test_pictures_drawn_at_once_equal_those_drawn_alone(client):
    paths = [f"{path}.{suffix}" for path in OF_MODELS[:2] for suffix in ("png", "svg")]
    alone = [client.get(path).content for path in paths]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda path: client.get(path).content, paths)) == alone


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        (f"{OF_DATASETS[0]}.png?id=nobody", 404, "nobody"),
        (f"{OF_DATASETS[0]}.png?lag=3", 422, "lag"),
        (f"{OF_DATASETS[0]}.gif", 422, "png"),
        (f"{OF_DATASETS[0]}.png?id=extreme&transform=log", 422, "positive"),
        (f"{OF_DATASETS[2]}.png?lag={'1,' * 13}", 422, "at most 12"),
        (f"{OF_MODELS[0]}.png?run=9", 404, "no run number 9"),
        (f"{OF_MODELS[2]}.png?id=one", 422, "no backtest to draw"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_reason(client, path, status, message):
    reply = client.get(path)
    assert (reply.status_code, message in reply.text) == (status, True)
