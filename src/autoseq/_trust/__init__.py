"""How far to trust a model. All of it comes from held-out logits, and loads no network."""
