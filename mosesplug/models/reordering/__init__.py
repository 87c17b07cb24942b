"""Reordering models: their weight files, bound to their kernels."""
