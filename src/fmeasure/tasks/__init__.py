"""Each task turns its kind of input into tallies."""
