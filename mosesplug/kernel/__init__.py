"""Numba kernels: arrays in, arrays out, and never the GIL."""
