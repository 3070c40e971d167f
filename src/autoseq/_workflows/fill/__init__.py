"""`fill`: a half-labelled table with the rest labelled."""

from autoseq._workflows.fill.column import FillOptions, LabelColumn
from autoseq._workflows.fill.outcome import Filled, summary_of
from autoseq._workflows.fill.planning import plan_columns
from autoseq._workflows.fill.table import fill_columns, fill_frame, fill_table

__all__ = [
    "FillOptions",
    "Filled",
    "LabelColumn",
    "fill_columns",
    "fill_frame",
    "fill_table",
    "plan_columns",
    "summary_of",
]
