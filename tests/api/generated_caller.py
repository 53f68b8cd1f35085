"""Two nights' work through a generated client: python generated_caller.py URL NAME.

It runs in the generator's environment, with the client in the current folder.
"""

import sys
from io import BytesIO

from client import Client
from client.api.accuracy import get_accuracy
from client.api.datasets import put_dataset_file
from client.api.deleting import delete_model
from client.api.models import get_forecast, get_forecast_table, put_model
from client.api.observations import add_observations_file
from client.api.plots import plot_forecast
from client.api.runs import start_run
from client.models import (
    GetForecastTableFormat,
    LaterUpload,
    ModelRequest,
    NaiveSpec,
    PlotForecastFormat,
    Upload,
)
from client.types import File


def file_of(text):
    return File(BytesIO(text.encode()), "sales.csv")


def main(url, name):
    client = Client(url, raise_on_unexpected_status=True, httpx_args={"trust_env": False})
    first = Upload(file=file_of("day,tea\n2024-01-01,3\n2024-01-02,5\n2024-01-03,4"))
    assert put_dataset_file.sync(name, client=client, body=first).series_count == 1
    definition = ModelRequest(dataset=name, horizon=2, model=NaiveSpec(type_="naive"))
    assert put_model.sync(name, client=client, body=definition).latest_run.status == "succeeded"

    later = LaterUpload(file=file_of("day,tea\n2024-01-04,7"))
    assert add_observations_file.sync(name, client=client, body=later).points_added == 1
    assert start_run.sync(name, client=client).number == 2
    assert get_forecast.sync(name, client=client).results[0].forecast.point == [7, 7]
    assert get_accuracy.sync(name, client=client).overall.mae == 3

    def download(kind):
        table = get_forecast_table.sync(name, client=client, format_=GetForecastTableFormat(kind))
        return table.payload.read()

    assert download("csv").splitlines()[1].startswith(b'"tea","2024-01-05",1,7,')
    assert download("parquet").startswith(b"PAR1")
    picture = plot_forecast.sync(name, PlotForecastFormat.PNG, client=client)
    assert picture.payload.read().startswith(b"\x89PNG")

    assert delete_model.sync_detailed(name, client=client).status_code == 204
    assert get_forecast.sync(name, client=client).code == "not_found"


if __name__ == "__main__":
    main(*sys.argv[1:])
