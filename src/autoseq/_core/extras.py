"""Libraries that a plain install lacks, and the extra that brings each."""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from autoseq._core.errors import AutoSeqError

# The modules by which each extra in pyproject.toml is known to be installed.
EXTRAS = {
    "train": ("torch", "transformers", "sentence_transformers"),
    "parquet": ("pyarrow",),
    "llm": ("openai",),
    "spss": ("pyreadstat",),
    "bench": ("setfit",),
    "datasets": ("datasets",),
    "plot": ("matplotlib",),
    "ray": ("ray",),
}


def require_extra(purpose: str, extra: str) -> None:
    """Call this before any work that needs the extra. Under ./run, it installs what is missing.

    `purpose` opens the error, as in "Reading a Parquet file".
    """
    if _missing(extra) and (launcher := _launcher()):
        subprocess.call([sys.executable, launcher, "--add", extra], stdin=subprocess.DEVNULL)
        importlib.invalidate_caches()
    if missing := _missing(extra):
        raise _not_installed(purpose, missing[0], extra)


@contextmanager
def explaining_missing_libraries() -> Iterator[None]:
    """Name the extra where no `require_extra` has. Other import errors pass through."""
    try:
        yield
    except ModuleNotFoundError as error:
        for extra, modules in EXTRAS.items():
            if error.name in modules:
                raise _not_installed("This", error.name, extra) from error
        raise


def _missing(extra: str) -> list[str]:
    return [module for module in EXTRAS[extra] if find_spec(module) is None]


def _launcher() -> Path | None:
    """The run.py that started this process, if this is the environment that it looks after."""
    script = os.environ.get("AUTOSEQ_RUN_SCRIPT")
    if script and Path(script).with_name(".venv").resolve() == Path(sys.prefix).resolve():
        return Path(script)
    return None


def _not_installed(purpose: str, module: str, extra: str) -> AutoSeqError:
    quote = '"' if os.name == "nt" else "'"  # cmd.exe takes no single quotes
    return AutoSeqError(
        f"{purpose} needs {module}, which comes with the extra {extra!r}. "
        f"In autoseq's checkout, run: pip install {quote}.[{extra}]{quote}"
    )
