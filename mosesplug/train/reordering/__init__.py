"""Training the reordering models."""
