"""Simulations that measure what the statistics promise."""
