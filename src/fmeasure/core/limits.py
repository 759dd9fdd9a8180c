"""Sizes past which input is refused, set well above real use."""

MAX_CLASSES = 200_000
MAX_GROUPS = 100_000
MAX_GROUPS_TIMES_CLASSES = 20_000_000
MAX_CONFUSION_CLASSES = 10_000
"""A dense confusion matrix of this many classes takes 800 MB."""
