"""The mean of any number that each example has."""
