"""File formats: text in, records out."""
