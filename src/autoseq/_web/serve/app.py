"""The HTTP routes around a model."""

from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from autoseq._core.errors import counted, listing
from autoseq._core.installed import version
from autoseq._data.examples import Fields, Label, Text
from autoseq._data.markup import plain_text
from autoseq._model.model import Model
from autoseq._tables.cells import as_text
from autoseq._web.pages import add_page
from autoseq._web.serve import batcher, schema
from autoseq._web.serve.answers import answers_from
from autoseq._web.serve.shared_model import SharedModel

_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": f"The body is over {schema.MAX_BODY_BYTES:,} bytes."},
    422: {"description": "The rows are malformed, blank or too many.", "model": schema.Refusal},
    429: {"description": "Too many rows are waiting. Try again.", "model": schema.Refusal},
}
_TOO_SLOW = {503: {"description": "The explanation took too long.", "model": schema.Refusal}}


def make_app(
    model: Model, queue: batcher.Batcher, shared: SharedModel, other: Label | None
) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="autoseq", version=version(), docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=schema.MAX_BODY_BYTES)
    app.exception_handler(RequestValidationError)(_explain)
    names = [as_text(name) for name in model.classes]
    span = model.task.span

    @app.post("/predict", responses=_REFUSALS)
    async def predict(question: schema.Question) -> schema.Answer | schema.Answers:
        """One answer for `text`, or `predictions` in the order of `texts`."""
        rows = [question.text] if question.text is not None else question.texts or []
        texts = [_text(row, index, model.fields) for index, row in enumerate(rows)]
        try:
            predictions = await queue.submit(texts)
        except batcher.QueueFullError:
            message = f"Over {batcher.MAX_WAITING_ROWS:,} rows would be waiting. Try again shortly."
            raise HTTPException(429, message, {"Retry-After": "1"}) from None
        answers = answers_from(model, predictions, other)
        return answers[0] if question.text is not None else schema.Answers(predictions=answers)

    @app.post("/explain", responses=_REFUSALS | _TOO_SLOW)
    async def explain(question: schema.OneRow, request: Request) -> schema.Reasons:
        """Why the model answers as it does. It costs about ten predictions, and delays none."""
        text = _text(question.text, 0, model.fields)
        if sum(map(len, text)) > schema.MAX_EXPLAINED_CHARACTERS:
            limit = f"{schema.MAX_EXPLAINED_CHARACTERS:,} characters"
            raise HTTPException(422, f"Only a text of up to {limit} can be explained.")
        try:
            return await shared.explain(text, request.is_disconnected)
        except TimeoutError:
            message = "Finding the reasons took too long. Try a shorter text, or try again later."
            raise HTTPException(503, message) from None
        except batcher.QueueFullError:
            message = "Other explanations are waiting. Try again shortly."
            raise HTTPException(429, message, {"Retry-After": "1"}) from None

    @app.get("/health")
    async def health() -> schema.Health:
        return schema.Health(status="ok", waiting_rows=queue.waiting_rows)

    @app.get("/info")
    async def info() -> schema.Info:
        return schema.Info(
            kind="regressor" if span else "classifier",
            fields=list(model.fields.names),
            joined=model.fields.joined,
            classes=model.classes,
            multi_label=model.task.several_labels,
            other=other,
            range=(span.low, span.high) if span else None,
            phrases=dict(zip(names, model.summary.phrases, strict=True)),
            estimate=model.summary.estimate,
            estimate_in_words=model.summary.estimate_in_words(),
            method=model.summary.method,
            base_model=model.summary.base_model,
            exported=model.exported,
            limits={
                "body_bytes": schema.MAX_BODY_BYTES,
                "rows": schema.MAX_ROWS,
                "waiting_rows": batcher.MAX_WAITING_ROWS,
            },
        )

    add_page(app, "autoseq._web.serve")
    return app


def _text(row: schema.Row, index: int, fields: Fields) -> Text:
    if isinstance(row, dict):
        row = [row.get(name, "") for name in fields.names]
    values = [row] if isinstance(row, str) else row
    # A joined text may also come in one part.
    is_whole = len(values) == len(fields.names) or (fields.joined and len(values) == 1)
    if is_whole and (text := fields.text_of([plain_text(as_text(value)) for value in values])):
        return text
    raise HTTPException(
        422,
        f"The row at index {index} needs {counted(len(fields.names), 'text')} "
        f"({listing(fields.names)}), and {'not all' if fields.joined else 'none'} may be blank.",
    )


async def _explain(_: Request, error: RequestValidationError) -> JSONResponse:
    """The first fault alone. The usual answer echoes the input, which may not be valid JSON."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"][:3]))
    cure = f'Send JSON such as {{"text": "..."}}, or "texts" with up to {schema.MAX_ROWS} rows.'
    return JSONResponse({"detail": as_text(f"{where}: {first['msg']}. {cure}")}, 422)
