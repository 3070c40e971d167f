"""T5, with our own forward pass: packed rows, and a decoder over a prefix tree of phrases."""
