"""Precision, recall and F-measure, with intervals, thresholds, comparisons and release checks."""
