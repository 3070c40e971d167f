"""BERT and RoBERTa, with our own forward pass on packed rows."""
