"""Relevance judgements and runs, from mappings, TREC files and long tables."""
