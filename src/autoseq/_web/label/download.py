"""First downloads of the models' weights, which take minutes and so have threads of their own."""

from collections.abc import Callable, Iterable
from typing import Any

from autoseq._core.hub import fetch, is_downloaded, opening
from autoseq._web.label.worker import in_background

CONFIGURATION, WEIGHTS = "config.json", "model.safetensors"


class Download:
    """It only fetches a file. Loading the model is left to the worker."""

    def __init__(self, name: str, file: str) -> None:
        self.name, self.file, self.done_bytes, self.total_bytes = name, file, 0, 0
        self.future = in_background(self._run)

    @property
    def title(self) -> str:
        return f"Downloading the model {self.name}, this once"

    @property
    def share(self) -> float | None:
        return self.done_bytes / self.total_bytes if self.total_bytes else None

    @property
    def count(self) -> str:
        megabytes = f"{self.done_bytes / 1e6:,.0f} of {self.total_bytes / 1e6:,.0f} MB"
        return megabytes if self.total_bytes else "starting"

    def _run(self) -> None:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import tqdm

        download = self

        class Counter(tqdm):
            def __init__(self, **options: Any) -> None:
                download.total_bytes = options.get("total") or 0
                download.done_bytes = options.get("initial", 0)
                super().__init__(**options | {"disable": True})

            def update(self, n: float | None = 1) -> None:
                download.done_bytes += int(n or 0)

        fetch(self.name, hf_hub_download, filename=self.file, tqdm_class=Counter)


class Downloads:
    def __init__(self, when_one_ends: Callable[[], None]) -> None:
        self._when_one_ends, self._started = when_one_ends, dict[tuple[str, str], Download]()

    def pending(self, names: Iterable[str], file: str = WEIGHTS) -> Download | None:
        """Return the download of `file` for the first of these checkpoints that lacks it.

        If the weights cannot be had, the loader may yet find them in another form. If the
        configuration cannot, this raises, so that the worker never waits for a hub that is down.
        """
        for name in names:
            with opening(name):
                if is_downloaded(name, file):
                    continue
                if (download := self._started.get((name, file))) is None:
                    download = self._started[name, file] = Download(name, file)
                    download.future.add_done_callback(lambda _: self._when_one_ends())
                if not download.future.done():
                    return download
                if file == CONFIGURATION:
                    download.future.result()
        return None

    def running(self) -> Download | None:
        return next((d for d in list(self._started.values()) if not d.future.done()), None)

    def forget_ended(self) -> None:
        """So that one that failed is tried again."""
        self._started = {file: d for file, d in self._started.items() if not d.future.done()}
