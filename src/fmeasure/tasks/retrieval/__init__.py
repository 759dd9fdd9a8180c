"""The task `retrieval`: a ranked list of documents for each query."""
