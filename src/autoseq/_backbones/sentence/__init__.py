"""Sentence encoders. `published.open_sentence_encoder` picks the one that runs a checkpoint."""
