"""`autoseq cache`."""

from typing import Annotated

from typer import Option

from autoseq._core.terminal import printable


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete all that it holds.")] = False,
) -> None:
    """Show or clear the features of texts, and the networks in 8 bits, that are kept.

    Example: autoseq cache --clear
    """
    from autoseq._backbones.cache import shared_cache
    from autoseq._backbones.graphs.store import clear_graphs, stored_files

    if (features := shared_cache()) is None:
        print("The feature cache is off, as AUTOSEQ_CACHE says.")
        return
    if clear:
        features.clear()
        clear_graphs()
    size, limit = features.size / 2**20, features.most_bytes / 2**20
    print(f"{printable(features.file)} holds {size:,.0f} MB of at most {limit:,.0f} MB.")
    if graphs := stored_files():
        size = sum(file.stat().st_size for file in graphs) / 2**20
        print(f"{printable(graphs[0].parent)} holds {size:,.0f} MB of networks in 8 bits.")
