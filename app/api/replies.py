"""Replies that skip FastAPI's validation, which would cost more than the forecast."""

from fastapi import Response

from app.schemas.encoding import to_json


def json_reply(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")
