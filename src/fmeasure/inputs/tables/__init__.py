"""Files, frames and engines, read as tables."""
