"""The symbols and abbreviations that forms and theorems share."""

from derive.algebra import column, hstack, independent, matrix, mean, named, nonzero, ones, size, total

x, y, X = column("x"), column("y"), matrix("X", "n", "p")
n, one = size("n"), ones("n")

sum_x, sum_y = named("sum_x", total(x), r"\Sigma_{x}"), named("sum_y", total(y), r"\Sigma_{y}")
sum_xx = named("sum_xx", total(x**2), r"\Sigma_{xx}")
sum_xy = named("sum_xy", total(x * y), r"\Sigma_{xy}")
mean_x, mean_y = named("mean_x", mean(x), r"\bar{x}"), named("mean_y", mean(y), r"\bar{y}")

dx, dy = named("dx", x - mean_x, r"\tilde{x}"), named("dy", y - mean_y, r"\tilde{y}")
s_xx, s_yy = named("s_xx", total(dx**2), "S_{xx}"), named("s_yy", total(dy**2), "S_{yy}")
s_xy = named("s_xy", total(dx * dy), "S_{xy}")

X_VARIES, Y_VARIES = nonzero(s_xx), nonzero(s_yy)
FULL_RANK = independent(X)
FULL_RANK_WITH_ONES = independent(hstack(one, X))

IN_WORDS = {
    X_VARIES: "x is not constant",
    Y_VARIES: "y is not constant",
    FULL_RANK: "the columns of X are independent",
    FULL_RANK_WITH_ONES: "the columns of X and a column of ones are independent",
}
