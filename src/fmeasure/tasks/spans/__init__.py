"""The task `spans`: pieces of text, given by their offsets."""
