"""Training. No other package imports PyTorch."""

import os

# OpenMP reads this as PyTorch loads. Its usual long spin makes training many times slower
# as soon as another program wants one of the cores.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
