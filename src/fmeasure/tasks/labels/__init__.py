"""The task `labels`: one class for each row."""
