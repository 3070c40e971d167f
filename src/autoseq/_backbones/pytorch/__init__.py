"""What the backbones that run on PyTorch share."""
