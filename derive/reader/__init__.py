"""Source text to expressions, for `derive check` and `derive verify`. Nothing that is read is ever run."""
