"""Where autoseq keeps files of its own between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path | None:
    """Return the folder that AUTOSEQ_CACHE names, or the usual one. None if it is turned off."""
    folder = os.environ.get("AUTOSEQ_CACHE") or platformdirs.user_cache_dir("autoseq")
    return None if folder.lower() == "off" else Path(folder)
