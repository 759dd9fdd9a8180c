"""The decision rules that go beyond a threshold: what they hold, how they decide, and how they are stored."""
