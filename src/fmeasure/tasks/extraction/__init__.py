"""What entities, spans and sets share."""
