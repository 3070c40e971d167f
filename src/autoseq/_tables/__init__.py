"""Table files: CSV, workbooks, JSON, Parquet and SPSS.

`reading.read_table` opens one, and `write_back.write_back` gives it back with new cells.
"""
