"""SymPy minimises a quadratic objective. Nothing here is trusted: the checker proves what is used of it.

`sums` or `matrices` finds the normal equations, and `solving` solves them in named steps. The built-in forms
and users' own models both come from here.
"""
