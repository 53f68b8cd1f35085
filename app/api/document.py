"""The OpenAPI document: what FastAPI cannot tell from the routes themselves."""

import re
import threading
from functools import cache
from typing import Any

from fastapi import FastAPI, Response

from app.api.access import needs_key
from app.api.problems import MEDIA_TYPE
from app.schemas.common import Problem
from app.schemas.encoding import to_json

DESCRIPTION = """\
There are two ways in. **One call** does a job and stores nothing. **Named resources** keep data,
fitted models and every forecast issued.

The sections are in the order of use, and their examples form one tour on the dataset `demo` and
the model `demo`: press *Execute* on each from the top, and leave the deletes for last.
"""

TAGS = {
    "One call": "Forecast, backtest or diagnose series. Nothing is stored.",
    "Datasets": "Series kept under a name, and the observations that arrive later.",
    "Models": "A spec fitted to every series of a dataset, and its forecasts.",
    "Runs": "Each refresh of a model is a numbered run.",
    "Backtests": "How a model would have done on its dataset's past.",
    "Accuracy": "Issued forecasts, scored against the actuals that came later.",
    "Schedules": "Runs that start by themselves.",
    "Webhooks": "A signed call to you when a run ends.",
    "Plots": "Pictures of one series.",
    "Operations": "Health checks and metrics.",
}

_SCHEMAS = "#/components/schemas/"
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}Problem"}}}
_ERRORS = {
    "4XX": {"description": "The request was refused. `detail` says why.", "content": _PROBLEM},
    "503": {"description": "Try again after `Retry-After` seconds.", "content": _PROBLEM},
}


def _class_name(name: str) -> str:
    """Generated clients name their classes so: `Page_Run_` becomes `RunPage`, and so on."""
    if page := re.fullmatch(r"Page_(\w+)_", name):
        return f"{page[1]}Page"
    if form := re.fullmatch(r"Body_(\w+)", name):
        return f"{form[1].title().replace('_', '')}Form"
    return name


def _rename_references(node: object) -> None:
    if isinstance(node, dict):
        if "$ref" in node:
            node["$ref"] = _SCHEMAS + _class_name(node["$ref"].removeprefix(_SCHEMAS))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _rename_references(child)


def _describe_object_default(field: dict[str, Any]) -> None:
    """Client generators leave out an endpoint if a default in its body is an object."""
    default = field.get("default")
    if any(
        isinstance(item, dict) for item in (default if isinstance(default, list) else [default])
    ):
        text = f"By default, `{to_json(field.pop('default')).decode()}`."
        field["description"] = f"{field.get('description', '')} {text}".strip()


def add_document(app: FastAPI, *, has_keys: bool) -> None:
    """FastAPI's own route would build it on the event loop, and hold everyone up meanwhile."""
    building = threading.Lock()

    @cache
    def built() -> bytes:
        _complete(document := app.openapi(), has_keys=has_keys)
        return to_json(document)

    @app.get("/openapi.json", include_in_schema=False)
    def get_document() -> Response:
        with building:
            return Response(built(), media_type="application/json")


def _complete(document: dict[str, Any], *, has_keys: bool) -> None:
    """Describe errors and keys as the service really handles them."""
    components = document["components"]
    problem = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}", mode="serialization")
    schemas = components["schemas"] | problem.pop("$defs") | {"Problem": problem}
    unused = ("HTTPValidationError", "ValidationError")
    named = {_class_name(name): schema for name, schema in schemas.items() if name not in unused}
    components["schemas"] = {name: named[name] | {"title": name} for name in sorted(named)}
    _rename_references(document)
    for schema in named.values():
        for field in schema.get("properties", {}).values():
            _describe_object_default(field)
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    used = set()
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["summary"] = operation.pop("description")  # It shows without a click.
            responses = operation["responses"]
            responses.pop("422", None)
            responses.update(_ERRORS)
            if needs_key(path):
                operation["security"] = [{"key": []}] if has_keys else [{"key": []}, {}]
            used.update(operation["tags"])
    document["tags"] = [{"name": tag, "description": TAGS[tag]} for tag in TAGS if tag in used]
