"""Functions with scikit-learn's arguments and return values."""
