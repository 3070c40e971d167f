"""A page and its files, served from the package."""

from importlib import resources
from pathlib import PurePath

from fastapi import FastAPI, HTTPException, Response

# Named here, since Windows' registry may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_page(app: FastAPI, package: str) -> None:
    """The package's `static/index.html` at the root, and its and the shared files below that."""
    files = {
        file.name: file.read_bytes()
        for owner in ("autoseq._web", package)
        for file in resources.files(owner).joinpath("static").iterdir()
        if PurePath(file.name).suffix in _TYPES
    }

    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name], headers=_HEADERS, media_type=_TYPES[PurePath(name).suffix])

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await static("index.html")
