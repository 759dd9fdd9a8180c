"""Intervals and paired tests. They know no task."""
