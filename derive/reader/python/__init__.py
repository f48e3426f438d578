"""An interpreter for the part of Python that regression code uses."""
