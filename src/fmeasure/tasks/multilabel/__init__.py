"""The task `multilabel`: any number of labels for each row."""
