"""From a verb's data arguments to the rows that a task counts."""
