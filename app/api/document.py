"""The OpenAPI document: what FastAPI cannot tell from the routes themselves."""

import re
import threading
from functools import cache
from typing import Any

from fastapi import FastAPI, Response

from app.api.access import needs_key
from app.api.problems import MEDIA_TYPE
from app.api.tour import arrange_tour
from app.schemas.common import Problem
from app.schemas.encoding import to_json

_SCHEMAS = "#/components/schemas/"
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}Problem"}}}
# Swagger UI calls a status undocumented unless it is listed by its own number.
_ERRORS = {
    "400": "The body could not be read.",
    "401": "The key is missing or wrong.",
    "403": "This key, or this caller, may not do that.",
    "404": "There is no such resource.",
    "409": "The resource's state does not allow it. `detail` says what to do.",
    "413": "The body is too large.",
    "415": "The body has the wrong media type.",
    "422": "The request was refused. `detail` says why.",
    "429": "The service is busy. Try again after `Retry-After` seconds.",
    "503": "The service cannot answer now. Try again after `Retry-After` seconds.",
}
_BODY_ERRORS, _RESOURCE_ERRORS = {"400", "413", "415"}, {"404", "409"}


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
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["summary"] = operation.pop("description")  # It shows without a click.
            _describe_errors(path, operation)
            _describe_bytes(operation["responses"].get("200", {}).get("content", {}))
            _simplify_optional_body(operation.get("requestBody", {}).get("content", {}))
            if needs_key(path):
                operation["security"] = [{"key": []}] if has_keys else [{"key": []}, {}]
    arrange_tour(document)


def _describe_errors(path: str, operation: dict[str, Any]) -> None:
    statuses = set(_ERRORS)
    statuses -= set() if "requestBody" in operation else _BODY_ERRORS
    # A file's series are resources too: `?id=` can name one that it lacks.
    statuses -= set() if "{" in path or "requestBody" in operation else _RESOURCE_ERRORS
    statuses -= set() if needs_key(path) else {"401"}
    for status in sorted(statuses):
        operation["responses"][status] = {"description": _ERRORS[status], "content": _PROBLEM}


def _describe_bytes(content: dict[str, Any]) -> None:
    """Client generators decode a reply by its first media type, and know one for plain bytes."""
    if content and all(item["schema"].get("format") == "binary" for item in content.values()):
        described = dict(content)
        content.clear()
        content.update({"application/octet-stream": next(iter(described.values()))} | described)


def _simplify_optional_body(content: dict[str, Any]) -> None:
    """Leaving a body out is not sending null. Generated clients fail if it is described so."""
    for item in content.values():
        if choices := item["schema"].get("anyOf"):
            (item["schema"],) = (choice for choice in choices if choice != {"type": "null"})
