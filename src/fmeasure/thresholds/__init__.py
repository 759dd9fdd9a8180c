"""Threshold search and cross-fitting."""
