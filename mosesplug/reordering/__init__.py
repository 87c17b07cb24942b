"""Writing reordering tables: filtered from an extract file, or predicted by a model."""
