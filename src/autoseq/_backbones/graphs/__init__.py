"""Networks as onnxruntime graphs, built from NumPy weights with no PyTorch.

`bert` and `t5` are pure functions from a network's shape, weights and precision to graphs. The same
graphs fit, predict and are saved, so the heads learn from the very features that they will serve.

In 8 bits, a difference in the last bit of a float can tip a rounding, and grow from there. So rows
of one length run together, nothing is padded, and a row's features are the same in any batch.
"""
