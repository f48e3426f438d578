"""Models from many fields, each as the arguments of `derive.solve`."""

from typing import NamedTuple


class Case(NamedTuple):
    model: str
    unknowns: str
    constants: str = ""
    matrices: str = ""
    definite: str = ""


def polynomial(degree, about="x"):
    terms = " + ".join(f"c{k}*{about}^{k}" for k in range(1, degree + 1))
    return f"y = c0 + {terms}", ",".join(f"c{k}" for k in range(degree + 1))


HARMONICS = " + ".join(f"a{k}*cos({k}*w*t) + b{k}*sin({k}*w*t)" for k in range(1, 7))
FOURIER = ",".join(f"a{k},b{k}" for k in range(1, 7))

MODELS = {
    "mean": Case("y = a", "a"),
    "line": Case("y = a + b*x", "a,b"),
    "sensor calibration": Case("T = c0 + c1*V + c2*V^2 + c3*V^3", "c0,c1,c2,c3"),
    "plane": Case("z = a*x + b*y + c", "a,b,c"),
    "circle": Case("x^2 + y^2 = 2*a*x + 2*b*y + c", "a,b,c"),
    "sphere": Case("x^2 + y^2 + z^2 = 2*a*x + 2*b*y + 2*c*z + d", "a,b,c,d"),
    "conic": Case("A*x^2 + B*x*y + C*y^2 + D*x + E*y = 1", "A,B,C,D,E"),
    "sinusoid": Case("y = a + b*sin(w*t) + c*cos(w*t)", "a,b,c", "w"),
    "seasons and trend": Case("y = a + b*t + c*sin(2*pi*t/365.25) + d*cos(2*pi*t/365.25)", "a,b,c,d"),
    "line through a point": Case("y - y0 = m*(x - x0)", "m", "x0,y0"),
    "chi-square": Case("sum(((y - a - b*x)/sigma)^2)", "a,b"),
    "shared slope, by a dummy": Case("y = a*g + b*(1 - g) + m*x", "a,b,m"),
    "shared slope, two sets": Case("sum((y1 - a1 - m*x1)^2) + sum((y2 - a2 - m*x2)^2)", "a1,a2,m"),
    "weighted ridge": Case("sum(w*(y - m*x - q)^2) + lam*m^2", "m,q", "lam"),
    "ridge on all": Case("mean((y - a - b*x - c*z)^2)/2 + lam*(a^2 + b^2 + c^2)", "a,b,c", "lam"),
    "priors": Case("sum((y - a - b*x)^2/s^2) + ((b - b0)/tau)^2", "a,b", "s,b0,tau"),
    "Steinhart-Hart": Case("1/T = A + B*ln(R) + C*ln(R)^3", "A,B,C"),
    "Arrhenius": Case("log(k) = lnA - Ea/(R*T)", "lnA,Ea", "R"),
    "Cauchy's dispersion": Case("n = A + B/lam^2 + C/lam^4", "A,B,C"),
    "Cobb-Douglas": Case("log(Y) = c + alpha*log(K) + (1 - alpha)*log(L)", "c,alpha"),
    "van Deemter": Case("H = A + B/u + C*u", "A,B,C"),
    "free fall": Case("h = h0 + v*t - 0.5*g*t^2", "h0,v,g"),
    "path loss": Case("P = P0 - 10*gamma*log10(d/d0)", "P0,gamma", "d0"),
    "Nelson-Siegel": Case(
        "r = b0 + b1*(1 - exp(-t/tau))/(t/tau) + b2*((1 - exp(-t/tau))/(t/tau) - exp(-t/tau))",
        "b0,b1,b2",
        "tau",
    ),
    "nuclear masses": Case("B = v*A - s*A^(2/3) - c*Z*(Z - 1)/A^(1/3) - a*(A - 2*Z)^2/A", "v,s,c,a"),
    "logit": Case("log(p/(1 - p)) = a + b*dose", "a,b"),
    "broken stick": Case("y = a + b*x + c*max(0, x - 1990)", "a,b,c"),
    "similarity transform": Case("sum((u - a*x + b*y - s)^2 + (v - b*x - a*y - t)^2)", "a,b,s,t"),
    "about the mean": Case("y = a + b*(x - mean(x))", "a,b"),
    "variance of the errors": Case("var(y - b*x)", "b"),
    "multiplied out": Case("sum(y^2 - 2*b*x*y + b^2*x^2)/n", "b"),
    "no data": Case("a^2 + a*b + b^2 - k*a", "a,b", "k"),
    "dot product": Case("(y - a - b*x).T @ (y - a - b*x)", "a,b"),
    "names like ours": Case("dy = s_xx + mean_x*x + e*determinant + u1*x^2", "s_xx,mean_x,e,u1"),
    "Greek": Case("y = α + β*x²", "α,β"),
    "degree 12": Case(*polynomial(12, "(x - x0)"), "x0"),
    "six harmonics": Case(f"sum(((y - a0/2 - ({HARMONICS}))/s)^2)", f"a0,{FOURIER}", "w"),
    "matrix equation": Case("y = X@b", "b", matrices="X"),
    "generalised": Case("(y - X@b).T @ W @ (y - X@b)", "b", matrices="X", definite="W"),
    "by the covariance": Case("(y - X@b).T @ inv(S) @ (y - X@b)/2", "b", matrices="X", definite="S"),
    "Tikhonov": Case("norm(A@x - b)^2 + lam*norm(L@(x - x0))^2", "x", "lam", "A,L"),
    "matrix ridge": Case("sum(w*(y - X@b)^2)/(2*n) + lam/2 * b.T@b", "b", "lam", "X"),
    "Bayesian update": Case(
        "(z - H@x) @ solve(R, z - H@x) + (x - m) @ inv(P) @ (x - m)", "x", "", "H", "R,P"
    ),
    "matrix and intercept": Case("y = a + X@b", "a,b", matrices="X"),
    "mixed model": Case("sum((y - X@b - Z@u - c*t)^2) + u.T @ inv(D) @ u", "b,u,c", "", "X,Z", "D"),
    "portfolio": Case("gamma/2 * w.T@S@w - mu.T@w", "w", "gamma", definite="S"),
    "not symmetric": Case("b.T@(A + k*I)@b - c@b", "b", "k", "A"),
    "every matrix spelling": Case(
        "sum(((y - (m@v)*x - v@X.T/z + a*(W@W@x))/w)^2) + sum(v)^2 + sum(m*v*v) + a*a", "v,a", "", "X", "W"
    ),
    "a squared total": Case("sum((y - a - b*x)^2) + k*sum(z - b*x)^2", "a,b", "k"),
    "correlated line": Case("(y - a - b*x).T @ W @ (y - a - b*x)", "a,b", definite="W"),
}
