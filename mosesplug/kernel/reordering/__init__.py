"""Kernels of the reordering models and of their rules."""
