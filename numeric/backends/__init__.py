"""The kernels that read rows, for the CPU, for any torch device and for Triton."""
