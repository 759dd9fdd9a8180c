"""Frames, files and engines, read as tables."""
