"""Finding the slices of a table in which a measure is worse: rules, their search and their confirmation."""
