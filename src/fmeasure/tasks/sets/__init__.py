"""The task `sets`: extracted fields, pairs and triples."""
