"""Networks as data, and their translation to PyTorch."""
