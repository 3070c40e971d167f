"""`grid` plans and runs a benchmark, `results` stores it, and `tables` and `plot` show it."""
