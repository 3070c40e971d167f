"""The HTTP routes around a model."""

import base64
import hashlib
import re
from importlib import resources
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from autoseq._core.errors import counted, listing
from autoseq._core.installed import version
from autoseq._data.cells import as_text, is_blank
from autoseq._data.examples import Text
from autoseq._model.model import Model
from autoseq._model.tasks import Regression
from autoseq._serve import batcher, schema

_PAGE = resources.files("autoseq._serve").joinpath("page.html").read_text("utf-8")
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": f"The body is over {schema.MAX_BODY_BYTES:,} bytes."},
    422: {"description": "The rows are malformed, blank or too many.", "model": schema.Refusal},
    429: {"description": "Too many rows are waiting. Try again.", "model": schema.Refusal},
}


def make_app(model: Model) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="autoseq", version=version(), docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=schema.MAX_BODY_BYTES)
    app.exception_handler(RequestValidationError)(_explain)
    names = [as_text(name) for name in model.classes]
    is_regressor = isinstance(model.task, Regression)
    queue = batcher.Batcher(model.predict_quietly)

    @app.post("/predict", responses=_REFUSALS)
    async def predict(question: schema.Question) -> schema.Answer | schema.Answers:
        """One answer for `text`, or `predictions` in the order of `texts`."""
        rows = [question.text] if question.text is not None else question.texts or []
        texts = [_text(row, place, model.fields.names) for place, row in enumerate(rows)]
        try:
            predictions = await queue.submit(texts)
        except batcher.QueueFullError:
            message = f"Over {batcher.MAX_WAITING_ROWS:,} rows would be waiting. Try again shortly."
            raise HTTPException(429, message, {"Retry-After": "1"}) from None
        answers = [
            schema.Answer(
                prediction=prediction,
                confidence=confidence,
                probabilities=None if is_regressor else dict(zip(names, row, strict=True)),
            )
            for prediction, confidence, row in zip(
                predictions.answers(),
                predictions.confidences(),
                predictions.probabilities.tolist(),
                strict=True,
            )
        ]
        return answers[0] if question.text is not None else schema.Answers(predictions=answers)

    @app.get("/health")
    async def health() -> schema.Health:
        return schema.Health(status="ok", waiting_rows=queue.waiting_rows)

    @app.get("/info")
    async def info() -> schema.Info:
        return schema.Info(
            kind="regressor" if is_regressor else "classifier",
            fields=list(model.fields.names),
            classes=model.classes,
            phrases=dict(zip(names, model.summary.phrases, strict=True)),
            estimate=model.summary.estimate,
            method=model.summary.method,
            base_model=model.summary.base_model,
            exported=model.exported,
            limits={
                "body_bytes": schema.MAX_BODY_BYTES,
                "rows": schema.MAX_ROWS,
                "waiting_rows": batcher.MAX_WAITING_ROWS,
            },
        )

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _policy()})

    return app


def _text(row: schema.Row, place: int, fields: tuple[str, ...]) -> Text:
    if isinstance(row, dict):
        row = [row[name] for name in fields if name in row]
    values = [row] if isinstance(row, str) else row
    if len(values) != len(fields) or any(map(is_blank, values)):
        raise HTTPException(
            422,
            f"The row at index {place} needs {counted(len(fields), 'text')} ({listing(fields)}), "
            "and none may be blank.",
        )
    return tuple(map(as_text, values))


async def _explain(_: Request, error: RequestValidationError) -> JSONResponse:
    """The first fault alone. The usual answer echoes the input, which may not be valid JSON."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"][:3]))
    cure = f'Send JSON such as {{"text": "..."}}, or "texts" with up to {schema.MAX_ROWS} rows.'
    return JSONResponse({"detail": as_text(f"{where}: {first['msg']}. {cure}")}, 422)


def _policy() -> str:
    script = re.findall(r"<script>(.*)</script>", _PAGE, re.DOTALL)[0]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "connect-src 'self'; img-src data:"
    )
