"""The verbs and the plain functions."""
