"""Who gave each label in a table: a person, or an earlier `fill`.

`fill` writes a token on every row, which ties the row's answer to its text. `tokens` has the
format, `columns` finds the added columns, and `reading` compares the tokens with the labels.
"""

from autoseq._data.history.reading import RowHistory, Status
from autoseq._data.history.tokens import Draw, text_key

__all__ = ["Draw", "RowHistory", "Status", "text_key"]
