"""A second path, ending in /table, for each call that can answer with a table.

A generated client decodes all of an operation's replies in one way, so a call that gives JSON or
a table needs an operation for each.
"""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.routing import APIRoute

from app.api.tables import MEDIA_TYPES, TABLE_REPLIES
from app.schemas.forecasts import FileFormat

SUFFIX = "/table"


async def _require_table_format(
    kind: Annotated[FileFormat, Query(alias="format", openapi_examples={"csv": {"value": "csv"}})],
) -> None:
    """The endpoint reads the format itself. This only refuses JSON."""


def download_routes(routers: Iterable[APIRouter]) -> APIRouter:
    downloads = APIRouter()
    routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
    for route in routes:
        if MEDIA_TYPES["csv"] in route.responses.get(200, {}).get("content", {}):
            downloads.add_api_route(
                route.path + SUFFIX,
                route.endpoint,
                methods=route.methods,
                name=f"{route.name}_table",
                description=f"{route.description.split('. ')[0].rstrip('.')}, as a table.",
                tags=route.tags,
                dependencies=[*route.dependencies, Depends(_require_table_format)],
                response_class=Response,
                responses=TABLE_REPLIES,
                route_class_override=type(route),
            )
    return downloads
