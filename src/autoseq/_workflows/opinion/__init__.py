"""A second opinion on a table's rows: a column of hints, or the answers of a chat model.

`chat.py` is the only code in autoseq that sends a user's text anywhere, and only `--ask` runs it.
"""
