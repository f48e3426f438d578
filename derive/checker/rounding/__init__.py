"""The trusted base for rounding: it proves bounds on the error of straight-line floating-point code.

It imports the standard library only. Read `floats`, `magnitudes`, `analysis`, and then `contracts`, which
says what is proved of each step.
"""
