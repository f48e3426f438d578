# ruff: noqa
"""Regression in torch. The comment above a function gives its verdict and what it returns."""

import torch
from torch import Tensor


# proved: slope,intercept
@torch.no_grad()
def items(x: Tensor, y: Tensor):
    x, y = x.double().view(-1), y.to(torch.float64).flatten()
    xm, ym = x.mean(), y.mean()
    slope = torch.dot(x - xm, y - ym) / (x - xm).pow(2).sum()
    return slope.item(), (ym - slope * xm).item()


# proved: slope
def unbiased_by_default(x, y):
    return torch.cov(torch.stack([x, y]))[0, 1] / x.var()


# refuted: slope
def ported_from_numpy(x: Tensor, y: Tensor):
    return ((x - x.mean()) * (y - y.mean())).mean() / x.var()


# proved: slope
def biased_on_request(x: Tensor, y: Tensor):
    return ((x * y).mean() - x.mean() * y.mean()) / x.var(unbiased=False)


# proved: slope,intercept
def keeps_dimensions(x, y):
    dx = x - x.mean(dim=-1, keepdim=True)
    dy = y - y.mean(dim=-1, keepdim=True)
    slope = (dx * dy).sum(-1) / dx.square().sum(-1)
    return torch.stack((slope, y.mean(-1) - slope * x.mean(-1)), dim=-1)


# proved: r
def cosine(x, y):
    dx, dy = x - torch.mean(x), y - torch.mean(y)
    return dx @ dy / (torch.linalg.norm(dx) * dy.norm())


# proved: slope
def clamped(x, y):
    dx = x - x.mean()
    return torch.sum(dx * y) / torch.sum(dx * dx).clamp_min(1e-12)


# refuted: slope,intercept
def subtracts_in_place(x, y):
    dx = x.sub_(x.mean())
    slope = torch.dot(dx, y) / torch.dot(dx, dx)
    return slope, y.mean() - slope * x.mean()


# refuted: slope
def cast_to_long(x, y):
    x = x.long().to(y.dtype)
    dx = x - x.mean()
    return torch.dot(dx, y) / torch.dot(dx, dx)


# refuted: r2
def residuals_broadcast(x, y):
    A = torch.stack([torch.ones_like(x), x], dim=1)
    beta = torch.linalg.lstsq(A, y.unsqueeze(1)).solution
    return 1 - ((y - A @ beta) ** 2).sum() / ((y - y.mean()) ** 2).sum()


# proved: params
def concatenated(X, y):
    ones = torch.ones(X.size(0), 1, dtype=X.dtype, device=X.device)
    A = torch.cat([ones, X], dim=1)
    return torch.linalg.solve(A.mT @ A, A.mT @ y.unsqueeze(-1)).squeeze(-1)


# proved: coefficients
def by_qr(X, y):
    Q, R = torch.linalg.qr(X)
    return torch.linalg.solve_triangular(R, (Q.T @ y)[:, None], upper=True)[:, 0]


# refuted: coefficients
def transposed_factor(X, y):
    Q, R = torch.linalg.qr(X)
    return torch.inverse(R.t()) @ Q.t() @ y


# proved: coefficients
def by_cholesky(X, y):
    L = torch.linalg.cholesky(X.t().mm(X))
    return torch.cholesky_solve(X.t().mv(y).reshape(-1, 1), L).squeeze(1)


# refuted: coefficients
def elementwise_reciprocal(X, y):
    return torch.matmul((X.T @ X) ** -1, X.T @ y)


# proved: params
def cubic(x, y):
    A = torch.stack([x**k for k in range(4)], dim=1)
    return torch.linalg.pinv(A) @ y
