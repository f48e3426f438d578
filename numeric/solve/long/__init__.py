"""The solve for wide fits that pairs cannot decide: in as many bits as they need, on BLAS."""
