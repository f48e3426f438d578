"""One fit per window of rows, or per group."""
