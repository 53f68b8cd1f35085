"""Serving the pages. Their links are relative, so that they work under any path prefix."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.schemas.examples import DEMO_CSV
from app.web.choices import choices_module

_HERE = Path(__file__).parent
_REVALIDATE = {"Cache-Control": "no-cache"}  # An upgrade must not leave old scripts in use.
_PAGE_HEADERS = _REVALIDATE | {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response


def add_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return FileResponse(_HERE / "console.html", headers=_PAGE_HEADERS)

    # FastAPI's own page starts Swagger UI from an inline script, which the policy forbids.
    @app.get("/docs", include_in_schema=False)
    async def swagger_ui() -> FileResponse:
        return FileResponse(_HERE / "docs.html", headers=_PAGE_HEADERS)

    @app.get("/static/choices.js", include_in_schema=False)
    def choices() -> Response:
        return Response(choices_module(), 200, _REVALIDATE, "text/javascript")

    @app.get("/static/demo.csv", include_in_schema=False)
    async def demo_file() -> Response:
        return Response(DEMO_CSV, media_type="text/csv")

    app.mount("/static/swagger", _Assets(directory=str(files("fastapi_offline") / "static")))
    app.mount("/static", _Assets(directory=_HERE / "static"))
