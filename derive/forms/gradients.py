"""The backward pass of x = argmin ‖Ax - b‖² + λ‖x‖², for any number of right-hand sides."""

from derive.algebra import matrix, named, total
from derive.forms.form import Formula

A, b = matrix("A", "n", "p"), matrix("b", "n", "k")
solution, dual = matrix("x", "p", "k"), matrix("z", "p", "k")

_grad_b = named("grad_b", A @ dual, r"\nabla_b")
_residual = named("residual", b - A @ solution, "r")
GRADIENTS = Formula(
    "gradients",
    "The gradients for a, b and the ridge, where (aᵀa + ridge·I) dual is the gradient for the solution.",
    {"a": A, "b": b, "solution": solution, "dual": dual},
    (
        named("grad_a", _residual @ dual.T - _grad_b @ solution.T, r"\nabla_A"),
        _grad_b,
        named("grad_ridge", -total(total(dual * solution).T), r"\nabla_\lambda"),
    ),
)
