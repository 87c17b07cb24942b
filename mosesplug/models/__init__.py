"""Weight files bound to their kernels."""
