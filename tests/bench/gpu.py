"""The kernels on a CUDA card, against its own bandwidth and against torch."""

import torch

import numeric
from numeric.generated import summation
from tests.bench.timing import compare, heading


def finished(function, *arguments):
    def run():
        function(*arguments)
        torch.cuda.synchronize()

    return run


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64, device="cuda")


def params(x, y):
    return numeric.fit(x, y).params


def line(rows):
    x, y = normal(rows), normal(rows)
    ours, work = finished(params, x, y), f"A line through {rows:,} rows"
    # A copy moves as many bytes as the fit reads, so the ratio is the share of the card's bandwidth.
    compare(work, ours, {"copying x": finished(torch.empty_like(x).copy_, x)})
    compare(work, ours, {"the summation formula": finished(summation.fit, x, y)})


def systems(work, *shape):
    x, y = normal(*shape), normal(*shape[:-1])
    peer = finished(torch.linalg.lstsq, x, y[..., None])
    try:
        peer()
    except RuntimeError as error:
        print(f"| {work} | | torch.linalg.lstsq failed: {str(error).splitlines()[0][:60]} | | |")
        return
    compare(work, finished(lambda: numeric.fit(x, y, intercept=False).params), {"torch.linalg.lstsq": peer})


def main():
    if not torch.cuda.is_available():
        print("There is no CUDA device, so there is nothing to measure.")
        return
    heading(torch.cuda.get_device_name())
    # The full sizes need about 40 GB. A smaller card gets a tenth, and the table says so.
    scale = 1 if torch.cuda.mem_get_info()[0] > 40e9 else 10
    line(10**9 // scale)
    systems(f"{10**8 // scale:,} x 8", 10**8 // scale, 8)
    systems(f"{10**6 // scale:,} fits of 64 x 4", 10**6 // scale, 64, 4)


if __name__ == "__main__":
    main()
