"""The trusted base: what expressions mean, and the rules by which a certificate is replayed.

It imports the standard library only. Read `terms`, `polynomials`, `normal_form`, then `rules`.
"""

from derive.checker.polynomials import TooLarge
from derive.checker.rules import Certificate, Rejected, Step, replay
from derive.checker.terms import Expr, Fact, ShapeError

__all__ = ["Certificate", "Expr", "Fact", "Rejected", "ShapeError", "Step", "TooLarge", "replay"]
