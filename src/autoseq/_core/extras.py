"""Libraries that only some commands need."""

from importlib.util import find_spec

from autoseq._core.errors import AutoSeqError


def require(purpose: str, extra: str | None, *libraries: str) -> None:
    """`extra` is None for what a full install has, and one for exported models leaves out."""
    if missing := [library for library in libraries if find_spec(library) is None]:
        target = f"'.[{extra}]'" if extra else "."
        raise AutoSeqError(
            f"{purpose} needs {' and '.join(missing)}. In autoseq's checkout, run: "
            f"pip install {target}"
        )
