"""Tensors on the CPU: `lstsq` against torch's, and the cost of passing tensors to `fit`."""

import torch

import numeric
from tests.bench.timing import compare, heading


def both_ways(solve, a, b):
    a, b = a.detach().requires_grad_(), b.detach().requires_grad_()
    return lambda: torch.autograd.grad(solve(a, b).solution.square().sum(), (a, b))


def race_lstsq(work, a, b):
    peers = {"torch.linalg.lstsq": both_ways(torch.linalg.lstsq, a, b)}
    compare(f"{work}, forward and backward", both_ways(numeric.lstsq, a, b), peers)


def main():
    torch.manual_seed(0)
    heading("Tensors on the CPU")
    a, b = torch.randn(10**4, 64, 4, dtype=torch.float64), torch.randn(10**4, 64, 1, dtype=torch.float64)
    race_lstsq("lstsq, 10^4 of 64 x 4, float64", a, b)
    race_lstsq("lstsq, 10^4 of 64 x 4, float32", a.float(), b.float())
    race_lstsq("lstsq, 10^3 of 64 x 4 with rank 3", a[:1000, :, [0, 1, 2, 0]], b[:1000])
    race_lstsq("lstsq, 10^3 of 4 x 64", a[:1000].mT, b[:1000, :4])
    race_lstsq("lstsq, 2000 x 200", a.flatten()[: 2000 * 200].view(2000, 200), b.flatten()[:2000])
    for rows, columns, responses in ((100, 3, 1), (10**5, 8, 100), (10**5, 50, 1), (5000, 500, 50)):
        system = [torch.randn(rows, width, dtype=torch.float64) for width in (columns, responses)]
        peers = {"torch gels": lambda system=system: torch.linalg.lstsq(*system, driver="gels")}
        work = f"lstsq, {rows:,} x {columns} against {responses}, forward only"
        compare(work, lambda system=system: numeric.lstsq(*system), peers)
    x, y = a.flatten()[:100], b.flatten()[:100]
    arrays = x.numpy(), y.numpy()
    compare(
        "fit, a line through 100 rows",
        lambda: numeric.fit(x, y).params,
        {"the same on arrays": lambda: numeric.fit(*arrays).params},
    )


if __name__ == "__main__":
    main()
