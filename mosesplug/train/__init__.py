"""Training. No other package imports PyTorch."""
