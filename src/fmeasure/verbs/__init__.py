"""The verbs: each takes data and settings, and gives a result."""
