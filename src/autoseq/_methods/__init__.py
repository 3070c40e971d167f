"""Recipes that turn a job into a model. `fitting.fit_model` runs the one that it names."""
