"""The compiled kernels for windows and groups."""
