"""What the verbs return, and how it is saved."""
