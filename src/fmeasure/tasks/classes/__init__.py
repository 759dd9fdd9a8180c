"""Deciding the classes, and which of them scores and thresholds point to."""
