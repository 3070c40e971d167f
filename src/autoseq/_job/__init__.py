"""One fit's settings and rows, checked before any model loads, and what it records of itself."""
