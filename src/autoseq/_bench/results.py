"""Benchmark results: one JSON file a run, named after everything that decides its outcome."""

import glob
import hashlib
import json
import os
import platform
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from packaging.version import Version

from autoseq._core.atomic import atomic_file
from autoseq._core.errors import AutoSeqError

FORMAT = "autoseq-result"
FORMAT_VERSION = 1
_PACKAGES = (
    "autoseq",
    "onnxruntime",
    "torch",
    "transformers",
    "scikit-learn",
    "setfit",
    "sentence-transformers",
)


@dataclass(frozen=True)
class Run:
    task: str
    split: int
    method: str
    shots: int
    test_rows: int
    data_digest: str
    options: dict[str, Any] = field(default_factory=dict)

    def file_name(self) -> str:
        digest = hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()
        return f"{self.task}-{self.split}-{self.method}-{digest[:8]}.json"


def store(folder: Path, run: Run, measured: dict[str, Any], where: dict[str, Any]) -> None:
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "run": asdict(run),
        "measured": measured,
        "environment": where,
    }
    with atomic_file(folder / run.file_name()) as draft:
        draft.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def stored(folder: Path, run: Run) -> dict[str, Any] | None:
    """What `run` measured, or None if it has not finished yet."""
    file = folder / run.file_name()
    return _read(file)[1] if file.exists() else None


def stored_earlier(folder: Path, run: Run) -> dict[str, Any] | None:
    """What the latest other version of autoseq measured in the same run."""
    found = {}
    for file in folder.glob(f"{glob.escape(run.task)}-{run.split}-{run.method}-*.json"):
        other, measured = _read(file)
        version = other.options.get("version")
        if version and other == replace(run, options=run.options | {"version": version}):
            found[version] = measured
    return found[max(found, key=Version)] if found else None


def _read(file: Path) -> tuple[Run, dict[str, Any]]:
    try:
        record = json.loads(file.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise AutoSeqError(f"{file} was written by a newer autoseq. Upgrade autoseq.")
        return Run(**record["run"]), dict(record["measured"])
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise AutoSeqError(f"{file} is damaged ({error}). Delete it to run it again.") from error


def environment() -> dict[str, Any]:
    """The software and hardware of a run. PyTorch tells the most, where it is installed."""
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    known = {
        "python": platform.python_version(),
        "packages": {name: installed[name] for name in _PACKAGES if name in installed},
        "machine": platform.machine(),
        "processor": platform.processor(),
        "cores": os.cpu_count(),
    }
    if find_spec("torch") is None:
        return known
    import torch

    return known | {
        "processor": torch.cpu.get_capabilities().get("cpu_name"),
        "threads": torch.get_num_threads(),
        "vector_unit": torch.backends.cpu.get_cpu_capability(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    }
