"""Tags, spans and extracted fields, from containers and CoNLL files."""
