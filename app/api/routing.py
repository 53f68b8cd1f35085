"""Routes that refuse a query which FastAPI would silently take for another."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any, get_args, get_origin

from fastapi import Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from app.errors import InvalidInput

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class Route(APIRoute):
    """The `route_class` of every router under /v1, or its base."""

    def get_route_handler(self) -> Handler:
        handle, may_repeat = self.get_body_handler(), _query_parameters(self)

        async def check_and_handle(request: Request) -> Response:
            _check_query(request, may_repeat)
            return await handle(request)

        return check_and_handle

    def get_body_handler(self) -> Handler:
        """What answers once the query has passed."""
        return super().get_route_handler()


def _query_parameters(route: APIRoute) -> dict[str, bool]:
    """By name, whether each takes several values."""
    return {
        field.alias: _is_list(field.field_info.annotation)
        for field in get_flat_params(route.dependant)
        # The fields of a model of parameters are of no kind, and only queries have such models.
        if not isinstance(field.field_info, params.Path | params.Header)
    }


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _check_query(request: Request, may_repeat: Mapping[str, bool]) -> None:
    query = request.query_params
    for name in query:
        if name not in may_repeat:
            raise InvalidInput(
                f"The query parameter {name[:60]!r} is not known here. This call takes "
                f"{', '.join(sorted(may_repeat)) or 'none'}.",
                code="unknown_parameter",
                location=name[:60] or "query",
            )
        if not may_repeat[name] and len(set(query.getlist(name))) > 1:
            message = f"The query gives several values for {name!r}, which takes one."
            raise InvalidInput(message, location=name)
