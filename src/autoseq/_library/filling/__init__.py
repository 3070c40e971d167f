"""A half-labelled table with the rest labelled."""

from autoseq._library.filling.outcome import Filled
from autoseq._library.filling.table import fill_table

__all__ = ["Filled", "fill_table"]
