"""Solvers as programs of typed scalar steps and bounded loops, in no particular language."""
