"""The task `entities`: a tag for each token."""
