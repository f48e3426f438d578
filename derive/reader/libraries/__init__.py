"""Models of library calls, one table for each library. What is in no table is unsupported."""
