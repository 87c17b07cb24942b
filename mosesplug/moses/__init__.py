"""Working with Moses: its source tree, its ini files and its decoder."""
