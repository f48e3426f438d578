"""A user's own model, from its text to its proved solution.

`model` reads the text, `linearity` refuses what is not quadratic, and `skeleton` hides the parts that have no
unknown. `derive.calculus` derives. `example` finds data or says why there is none, `proof` writes the
certificate, and `derivation` joins these. `report` and `regression` present the result.
"""
