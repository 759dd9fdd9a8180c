"""Adapters for scikit-learn, PyTorch and transformers."""
