"""Measuring with few labels: which rows to label, and what the labelled ones say of the others."""
