"""Logistic regression on a view of the rows."""

import warnings

import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from autoseq._model.blend import Head

# A feature is scaled by this much of its own variance, and by the mean variance for the rest.
OWN_VARIANCE = 0.7


def fit_head(view: Tensor, labels: Tensor) -> Head:
    """Classes weigh alike, whatever their size. Each must have a row."""
    features = functional.normalize(view, dim=1)
    mean, variance = features.mean(0), features.var(0, correction=0)
    scale = (OWN_VARIANCE * variance + (1 - OWN_VARIANCE) * variance.mean() + 1e-12).rsqrt()
    scale /= ((variance * scale**2).sum() + 1e-12).sqrt()
    classes = int(labels.max()) + 1
    # More classes need wider logits. Two share one weight vector, which halves its freedom.
    model = LogisticRegression(C=4 if classes == 2 else classes, class_weight="balanced")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(((features - mean) * scale).numpy(), labels.numpy())
    weight, bias = torch.tensor(model.coef_).float(), torch.tensor(model.intercept_).float()
    if classes == 2:
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    return Head(weight * scale, bias - (weight * scale) @ mean)
