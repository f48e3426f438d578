"""The quantities in which each form states its rounding error.

A bound is on ‖D(b̂ - b)‖, where b̂ is computed, b is exact, and D holds the length of each column of the
design, the ones included. It is of first order, so it speaks only while it is below a hundredth of `scale`,
and it ignores overflow and underflow. These bounds are analysed and tested, not machine-proved.
"""

from derive.algebra import named, scalar

u, rows, width = scalar("u"), scalar("n"), scalar("p")
kappa, raw_kappa, centred_kappa, omega = scalar("κ"), scalar("κ_raw"), scalar("κ_c"), scalar("ω")
scale, raw_scale, centred_scale, residual = scalar("B"), scalar("B_raw"), scalar("B_c"), scalar("ρ")

MEANINGS = {
    u: "the unit roundoff: 2^-53 in float64 and 2^-24 in float32",
    rows: "the number of rows",
    width: "the number of parameters",
    kappa: "the condition number ‖X‖_F ‖X⁺‖ of the design, after each column is scaled to length 1",
    raw_kappa: "the condition number ‖X‖_F ‖X⁺‖ of the design as it is",
    centred_kappa: "the condition number of the predictors, after each is centred and scaled to length 1",
    omega: "the largest ratio of a predictor's length to its length once centred",
    scale: "‖y‖ + ‖Db‖",
    raw_scale: "‖y‖ + ‖X‖_F ‖b‖",
    centred_scale: "‖y‖ + ‖Db‖ for the centred data, without the intercept",
    residual: "the length of the residual",
}

epsilon = named("ε", (rows + 4 * width) * u)

GRAM_MATRIX = epsilon * kappa**2 * scale
ORTHOGONAL = epsilon * kappa * (scale + kappa * residual)
UNSCALED = epsilon * raw_kappa * (raw_scale + raw_kappa * residual)
# The error in a mean moves a centred sum only at second order, unless the mean is still changing.
TWO_PASSES = (
    epsilon * (scale + omega * centred_kappa * (centred_scale + centred_kappa * residual))
    + (epsilon * omega * centred_kappa) ** 2 * scale
)
RUNNING_MEANS = epsilon * omega * (scale + omega * centred_scale)
