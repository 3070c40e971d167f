"""Which autoseq is installed."""


def version() -> str:
    from importlib import metadata  # slow to import, and seldom needed

    return metadata.version("autoseq")
