"""File formats, opened as tables or as lines of fields."""
