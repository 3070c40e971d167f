"""A fitted model, in NumPy: texts -> backbones -> features -> heads -> task -> predictions.

`model.Model` is that flow. `backbone.Backbone` and `tasks.Task` are what plugs into it.
"""
