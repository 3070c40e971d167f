"""The routes behind the labelling page. They are its own, and may change with it."""

from typing import Annotated

from fastapi import Body, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Text
from autoseq._tables.cells import as_text
from autoseq._web.label import finding, views
from autoseq._web.label.filler import Filler
from autoseq._web.label.guard import OwnPageOnly
from autoseq._web.label.session import Session
from autoseq._web.label.table import Row
from autoseq._web.label.views import Queue
from autoseq._web.pages import add_page

MAX_BODY_BYTES = 2**20
LISTED_ROWS = 50

Word = Annotated[str, Body(embed=True)]
FromQueue = Annotated[Queue, Body()]


def make_app(session: Session, filler: Filler) -> FastAPI:
    def take_edits(request: Request) -> None:
        """A save of the output goes into the log before any later action does."""
        filler.output.take_edits(waits=request.method == "POST")

    app = FastAPI(openapi_url=None, dependencies=[Depends(take_edits)])
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(OwnPageOnly)
    app.exception_handler(AutoSeqError)(_refuse)
    app.exception_handler(RequestValidationError)(_refuse_malformed)
    add_page(app, "autoseq._web.label")

    def showing(row: Row | None, queue: Queue | None = None) -> JSONResponse:
        """Without `queue`, the page stays in the one that it is in."""
        with session.lock:
            view = views.overview(session, filler)
            view |= {"row": views.whole_row(session, filler, row, queue or "new"), "queue": queue}
        return JSONResponse(view)

    def text_of(key: str) -> Text:
        if key not in session.table.by_key:
            raise AutoSeqError("That row is no longer in the table.")
        return session.table.by_key[key].text

    @app.get("/api/state")
    def state(row: str = "") -> JSONResponse:
        return showing(session.table.by_key.get(row))

    @app.get("/api/next")
    def following(queue: Queue = "new") -> JSONResponse:
        row = views.next_row(session, filler, queue)
        return showing(row, queue) if row or queue == "new" else following()

    @app.post("/api/label")
    def label(
        row: Word,
        labels: list[str],
        was: list[str] | None = None,
        new: Annotated[str | None, Body()] = None,
        queue: FromQueue = "new",
    ) -> JSONResponse:
        session.label(text_of(row), tuple(labels), None if was is None else tuple(was), new)
        return following(queue)

    @app.post("/api/skip")
    def skip(row: Word, queue: FromQueue = "new") -> JSONResponse:
        session.skip(text_of(row))
        return following(queue)

    @app.post("/api/clear")
    def clear(row: Word) -> JSONResponse:
        session.clear(text_of(row))
        return state(row)

    @app.post("/api/undo")
    def undo(steps: Annotated[int, Body()], queue: FromQueue = "new") -> JSONResponse:
        text = session.table.text_like(session.undo(steps).text)
        return showing(session.table.rows[text] if text else None, queue)

    @app.post("/api/add")
    def add(name: Word) -> views.Json:
        return {"name": session.add_class(name)}

    @app.post("/api/draft")
    def draft(names: Annotated[dict[str, str], Body(embed=True)]) -> None:
        session.draft_proposals(names)

    @app.post("/api/accept")
    def accept(names: Annotated[dict[str, str], Body(embed=True)]) -> None:
        session.accept_proposals(names)

    @app.post("/api/describe")
    def describe(name: Word, description: Word) -> None:
        session.describe_class(name, description)

    @app.post("/api/rename")
    def rename(name: Word, to: Word) -> views.Json:
        return {"name": session.rename_class(name, to)}

    @app.post("/api/split")
    def split(name: Word, to: Word) -> None:
        session.split_class(name, to)

    @app.post("/api/remove")
    def remove(name: Word) -> None:
        session.remove_class(name)

    @app.post("/api/fill")
    def fill() -> None:
        filler.start()

    @app.get("/api/output")
    def output() -> FileResponse:
        if not (path := filler.destination.table).is_file():
            raise AutoSeqError(f"{path} is not there. Fill the table first.")
        return FileResponse(path, filename=path.name, media_type="application/octet-stream")

    def listed(texts: list[Text], most: int) -> views.Json:
        with session.lock:
            return views.listed_rows(session, texts, most)

    @app.get("/api/words")
    def words(query: str, most: int = LISTED_ROWS) -> views.Json:
        return listed(finding.with_words(session, query), most)

    @app.get("/api/similar")
    def similar(query: str = "", row: str = "") -> views.Json:
        texts = finding.most_similar(session, text_of(row) if row else query)
        return {"rows": None} if texts is None else listed(texts, len(texts))

    @app.get("/api/why")
    def why(row: str, guess: Annotated[list[str] | None, Query()] = None) -> views.Json:
        found = finding.explanation(session, text_of(row), guess or [])
        similar = listed([found.similar] if found.similar else [], 1)["rows"]
        return {"key_words": found.key_words, "similar": next(iter(similar), None)}

    @app.get("/api/labelled")
    def labelled(name: str | None = None, most: int = LISTED_ROWS) -> views.Json:
        with session.lock:
            return listed(finding.labelled(session, name), most)

    @app.get("/api/skipped")
    def skipped(most: int = LISTED_ROWS) -> views.Json:
        with session.lock:
            rows = session.table.rows
            return listed(sorted(session.labels.skipped, key=lambda text: rows[text].number), most)

    return app


async def _refuse(_: Request, error: AutoSeqError) -> JSONResponse:
    return JSONResponse({"detail": as_text(str(error))}, 409)


async def _refuse_malformed(*_: object) -> JSONResponse:
    return JSONResponse({"detail": "The request is malformed. Reload the page."}, 422)
