"""Tensors in and out: gradients, the textbook forms, `lstsq`, and the portable path for any device."""
