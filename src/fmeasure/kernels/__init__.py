"""Counting and sorting: NumPy for small input, compiled loops for large."""
