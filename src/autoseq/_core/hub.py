"""Published models, by hub name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoseq._core.errors import AutoSeqError, cause_of


def model_file(name: str, file_name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(name, file_name) if Path(name).is_dir() else Path(hf_hub_download(name, file_name))


def revision_of(name: str) -> str | None:
    """The commit of a downloaded checkpoint, which names its folder in the hub's cache."""
    from huggingface_hub import try_to_load_from_cache

    cached = None if Path(name).is_dir() else try_to_load_from_cache(name, "config.json")
    return Path(cached).parent.name if isinstance(cached, str) else None


def licence_of(name: str) -> str | None:
    """As the checkpoint's card states it. None if there is no card, or no way to reach it."""
    from huggingface_hub import metadata_load

    try:
        licence = (metadata_load(model_file(name, "README.md")) or {}).get("license")
    except Exception:  # a finished fit must not be lost for a line of its model card
        return None
    return str(licence) if licence else None


@contextmanager
def opening(name: str) -> Iterator[None]:
    """Turn the many ways in which a checkpoint can fail into one message."""
    try:
        yield
    except Exception as error:
        cause = cause_of(error)
        raise AutoSeqError(
            f"Cannot load the checkpoint {name!r}: {cause}. Check its name or folder, and the "
            "network if it has not been downloaded yet."
        ) from error
