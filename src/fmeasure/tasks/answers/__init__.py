"""Question answering, scored by token overlap and exact match."""
