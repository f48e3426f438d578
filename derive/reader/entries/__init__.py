"""One entry of an array: an exact number, or an expression with indices."""
