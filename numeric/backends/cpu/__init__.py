"""The tuned CPU back end: Numba kernels that run the generated steps in vector registers."""
