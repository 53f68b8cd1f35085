"""The order of the OpenAPI document, in which its examples run one after another."""

from typing import Any

DESCRIPTION = """\
There are two ways in. **One call** does a job and stores nothing. **Named resources** keep data,
fitted models and every forecast issued.

The examples form one tour on the dataset `demo` and the model `demo`: press *Execute* on each, from
the top. Where a call asks for a file, choose [demo.csv](static/demo.csv) or one of your own.
"""

TAGS = {
    "One call": "Forecast, backtest or diagnose series. Nothing is stored.",
    "Datasets": "Series kept under a name.",
    "Models": "A spec fitted to every series of a dataset, and its forecasts.",
    "Observations": "Points that arrive later.",
    "Alerts": "Rules that are judged after each run.",
    "Runs": "Each refresh of a model is a numbered run.",
    "Backtests": "How a model would have done on its dataset's past.",
    "Accuracy": "Issued forecasts, scored against the actuals that came later.",
    "Schedules": "Runs that start by themselves.",
    "Webhooks": "A signed call to you when a run ends or an alert changes.",
    "Connections": "Sources that datasets pull from, and tables that models publish to. These "
    "examples need the settings `FORECASTD_SOURCES__SHOP`, a database with the table `sales`, and "
    "`FORECASTD_DESTINATIONS__REPORTS`.",
    "Plots": "Pictures of one series.",
    "Operations": "Health checks and metrics.",
    "Removing": "Take a part away from a model or a dataset.",
    "Deleting": "Delete a whole model, and then its dataset.",
}

_MODEL, _DATASET = "/v1/models/{name}", "/v1/datasets/{name}"


def _tag_of(path: str, method: str, given: str) -> str:
    if method == "delete":
        return "Deleting" if path in (_MODEL, _DATASET) else "Removing"
    # They follow the first forecast, which then has actuals to be scored against.
    return "Observations" if path.startswith(f"{_DATASET}/observations") else given


def _leave_form_empty(form: dict[str, Any]) -> None:
    """Swagger UI would fill an optional field that has no example with "string" or 0."""
    for name, field in form["properties"].items():
        if name not in form["required"] and "default" not in field:
            field.setdefault("examples", [""])


def arrange_tour(document: dict[str, Any]) -> None:
    """Viewers show operations by tag and then by path, in the document's order."""
    document["paths"] = {_MODEL: document["paths"][_MODEL]} | document["paths"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["tags"] = [_tag_of(path, method, operation["tags"][0])]
            # The file is the reader's own choice, so it must not land in `demo`.
            if path.startswith(_DATASET) and path.endswith("/file"):
                (name,) = (item for item in operation["parameters"] if item["in"] == "path")
                name["examples"] = {"demo-file": {"value": "demo-file"}}
    for schema in document["components"]["schemas"].values():
        if "file" in schema.get("properties", {}):
            _leave_form_empty(schema)
    document["tags"] = [{"name": tag, "description": text} for tag, text in TAGS.items()]
