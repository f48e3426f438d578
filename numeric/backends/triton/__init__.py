"""Triton kernels for CUDA, traced from the same steps and the same solver as the CPU's."""
