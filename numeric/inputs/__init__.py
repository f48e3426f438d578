"""From what users pass to views that the kernels can read, with no value changed."""
