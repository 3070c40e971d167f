"""An export that runs without autoseq. `predict.py` is copied into it as it is."""
