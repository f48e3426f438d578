import numpy as np
import pytest
import torch
from hypothesis import given
from torch.autograd import gradcheck, gradgradcheck

import numeric
from numeric.api.lstsq import operator
from numeric.testing import awkward_datasets, exact_fit
from tests.numeric.cases import CASES
from tests.numeric.tensors.support import normal


def solution(a, b, ridge=0.0):
    return numeric.lstsq(a, b, ridge=ridge).solution


def shortest(a, b, **options):
    return exact_fit(a, b, intercept=False, **options).min_norm


def assert_near(found, expected, tolerance):
    assert np.abs(found.double().numpy() - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("ridge", [0.0, 0.25])
def test_a_tall_system_is_correctly_rounded(backend, dtype, ridge):
    a, b = normal(3, 20, 4).to(dtype), normal(3, 20, 2).to(dtype)
    found = numeric.lstsq(a, b, ridge=ridge)
    expected = [
        [shortest(own, column, ridge=ridge) for column in rhs.T] for own, rhs in zip(a, b, strict=True)
    ]
    assert torch.equal(found.solution, torch.tensor(np.array(expected)).mT.to(dtype))
    assert found.rank.tolist() == [4, 4, 4]


def test_any_number_of_right_hand_sides_is_correctly_rounded():
    a, b = normal(200, 3), normal(200, 70)
    found = solution(a, b)
    for column in (0, 69):
        np.testing.assert_array_equal(found[:, column], shortest(a, b[:, column]))


@pytest.mark.parametrize(
    ("n", "p", "rank"),
    [(9, 5, 3), (4, 9, 4), (4, 9, 2), (50, 36, 36), (80, 33, 33), (80, 33, 9), (2, 65, 2), (1, 4, 1)],
)
@pytest.mark.parametrize("ridge", [0.0, 0.5])
def test_any_shape_and_rank_gives_the_shortest_solution(n, p, rank, ridge):
    a, b = (normal(n, rank) * 4).round() @ (normal(rank, p) * 4).round(), normal(n)
    found = numeric.lstsq(a, b, ridge=ridge)
    assert_near(found.solution, shortest(a, b, ridge=ridge), 1e-11)
    assert found.rank == (p if ridge else rank)


@pytest.mark.parametrize("unit", [2.0**-70, 2.0**70])
@pytest.mark.parametrize("ridge", [0.0, 1.0])
@pytest.mark.parametrize("n", [4, 9, 40])
def test_floats_serve_any_unit_beside_a_column_of_zeros_or_a_ridge(n, ridge, unit, monkeypatch):
    for limit in ("ROUNDED_COLUMNS", "RATIONAL_COLUMNS"):
        monkeypatch.setattr(f"numeric.api.systems.solving.{limit}", 0)
    a, b = unit * normal(n, 7), normal(n)
    a[:, 1] = 0.0
    assert_near(solution(a, b, ridge), shortest(a, b, ridge=ridge), 1e-13)


@given(awkward_datasets())
def test_awkward_systems_match_the_oracle(data):
    a, b = map(torch.tensor, data)
    if a.dtype == b.dtype == torch.float64 and np.isfinite(expected := shortest(a, b)).all():
        assert_near(solution(a, b), expected, 1e-9)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("n", "p"), [(6, 3000), (300, 100), (40, 8)])
def test_rounding_of_the_data_adds_no_rank(dtype, n, p):
    assert numeric.lstsq(normal(n, 3).to(dtype) @ normal(3, p).to(dtype), normal(n)).rank == 3


def test_a_repeated_timestamp_shares_its_coefficient(backend):
    t, b = 1.7e9 + 60 * torch.arange(24.0, dtype=torch.float64), normal(24)
    a = torch.stack([t, t, torch.ones_like(t)], -1)
    np.testing.assert_array_equal(solution(a, b), shortest(a, b))


def test_the_reference_deficient_cases():
    cases = [c for c in CASES if "coef_min_norm" in c["expected"]]
    assert cases
    for case in cases:
        x, y = (torch.tensor(case[name], dtype=torch.float64) for name in "xy")
        found = solution(torch.nn.functional.pad(x, (1, 0), value=1.0), y)
        np.testing.assert_allclose(found, case["expected"]["coef_min_norm"], rtol=1e-13)


def test_full_rank_is_correctly_rounded_beside_deficient_members():
    a, b = normal(3, 30, 13), normal(3, 30)
    a[1, :, 0], a[2, :, 5] = 1e9 + a[1, :, 1], a[2, :, 4]
    found = numeric.lstsq(a, b)
    assert found.rank.tolist() == [13, 13, 12]
    for member, tolerance in enumerate((0, 0, 1e-13)):
        assert_near(found.solution[member], shortest(a[member], b[member]), tolerance)


def test_no_member_spoils_another(backend):
    a, b = normal(5, 8, 3), normal(5, 8, 2)
    clean = solution(a, b)
    a[0, 1, 1], b[1, 0, 1], a[2], a[3, :, 2] = torch.nan, torch.inf, 0.0, a[3, :, 0]
    found = numeric.lstsq(a, b)
    assert found.solution.isnan().all(1).tolist() == [[True, True], [False, True], *[[False, False]] * 3]
    assert torch.equal(found.solution[1, :, 0], clean[1, :, 0]) and torch.equal(found.solution[4], clean[4])
    assert not found.solution[2].any() and found.rank[1:].tolist() == [3, 0, 2, 3]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((6, 2), (6,)),
        ((3, 6, 2), (3, 6)),
        ((6, 2), (2, 3, 6, 4)),
        ((2, 1, 6, 2), (1, 3, 6, 1)),
        ((3, 6, 2), (6,)),
    ],
)
def test_shapes_broadcast_as_in_torch(a, b):
    a, b = normal(*a), normal(*b)
    expected = torch.linalg.pinv(a) @ (b[..., None] if b.shape == a.shape[:-1] else b)
    torch.testing.assert_close(solution(a, b), expected[..., 0] if b.shape == a.shape[:-1] else expected)


@pytest.mark.parametrize(("members", "n", "p", "k"), [(0, 4, 2, 1), (2, 0, 2, 1), (2, 4, 0, 1), (2, 4, 2, 0)])
def test_empty_systems_have_zero_solutions(members, n, p, k):
    found = solution(normal(members, n, p), normal(members, n, k))
    assert found.shape == (members, p, k) and not found.any()


@pytest.mark.parametrize("driver", [None, "gels", "gelsy", "gelsd", "gelss"])
@pytest.mark.parametrize(
    ("a", "b"), [((2, 6, 3), (2, 6, 2)), ((2, 6, 3), (2, 6)), ((1, 6, 3), (2, 6, 1)), ((3, 5), (3,))]
)
def test_a_driver_fills_the_fields_that_it_does_in_torch(driver, a, b):
    a, b = normal(*a).float(), normal(*b).float()
    found, expected = numeric.lstsq(a, b, driver=driver), torch.linalg.lstsq(a, b, driver=driver)
    assert torch.equal(found.solution, solution(a, b))
    torch.testing.assert_close(found[1::2], expected[1::2], rtol=1e-4, atol=1e-5)


def test_residuals_have_gradients_and_survive_other_members_faults():
    a, b = normal(3, 6, 2), normal(3, 6)
    assert gradcheck(lambda a: numeric.lstsq(a, b, driver="gels").residuals, a.clone().requires_grad_())
    a[0, 0, 0], a[1, :, 1] = torch.nan, a[1, :, 0]
    found = numeric.lstsq(a, b, driver="gelsd")
    assert found.singular_values.isnan().any(-1).tolist() == [True, False, False]
    assert found.residuals[1].item() == pytest.approx(float(exact_fit(a[1], b[1], intercept=False).rss))
    with pytest.raises(ValueError, match="driver must be"):
        numeric.lstsq(a, b, driver="gelsx")


def test_cuda_graphs_leave_the_operator_out():
    assert torch.Tag.cudagraph_unsafe in torch.ops.provenfit.lstsq.default.tags


def test_each_member_may_have_its_own_ridge():
    a, b, ridge = normal(7, 3), normal(7), torch.tensor([0.0, 0.5, 4.0])
    for found, own in zip(solution(a, b, ridge), ridge.tolist(), strict=True):
        assert_near(found, shortest(a, b, ridge=own), 1e-14)


@pytest.mark.parametrize(
    ("a", "b", "ridge", "kind", "words"),
    [
        (np.eye(2), normal(2), 0, TypeError, "must be a tensor"),
        (torch.eye(2).long(), normal(2), 0, TypeError, "floating point"),
        (normal(2), normal(2), 0, ValueError, "Add an axis"),
        (normal(4, 2), normal(3), 0, ValueError, "4 rows"),
        (normal(2, 4, 2), normal(3, 4, 1), 0, ValueError, "do not broadcast"),
        (normal(4, 2), normal(4), -1.0, ValueError, "not negative"),
        (normal(4, 2), normal(4), "1", TypeError, "real number"),
    ],
)
def test_bad_input_is_named(a, b, ridge, kind, words):
    with pytest.raises(kind, match=words):
        solution(a, b, ridge)


def check_derivatives(function, *inputs):
    inputs = [value.requires_grad_() for value in inputs]
    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True, fast_mode=True)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize(("n", "p"), [(6, 3), (3, 3), (2, 5)])
def test_first_and_second_derivatives(n, p):
    check_derivatives(solution, normal(2, n, p), normal(2, n, 2))
    check_derivatives(solution, normal(2, n, p), normal(n), normal(2).exp())
    check_derivatives(solution, normal(n, p), normal(2, n, 1), normal().exp())


@pytest.mark.parametrize(("n", "p"), [(6, 4), (3, 5)])
def test_derivatives_at_deficient_rank(n, p):
    check_derivatives(
        lambda left, right, b: solution(left @ right, b), normal(n, 2), normal(2, p), normal(n, 2)
    )


@pytest.mark.parametrize(("n", "p", "dtype"), [(5, 2, torch.float32), (2, 4, torch.float64)])
def test_opcheck(n, p, dtype):
    inputs = normal(3, n, p).to(dtype), normal(3, n, 2).to(dtype), normal(3).exp()
    outcome = torch.library.opcheck(operator, tuple(value.requires_grad_() for value in inputs))
    assert set(outcome.values()) == {"SUCCESS"}


def test_vmap_and_its_gradient():
    a, b = normal(4, 6, 2).requires_grad_(), normal(6)
    assert torch.equal(torch.vmap(solution, (0, None))(a, b), solution(a, b))
    each = torch.vmap(torch.func.grad(lambda own: solution(own, b).square().sum()))(a)
    torch.testing.assert_close(each, torch.autograd.grad(solution(a, b).square().sum(), a)[0])


def test_a_full_graph_compiles():
    def loss(a, b, ridge):
        return solution(2 * a, b, ridge).square().sum() + solution(a, b, 0.5).sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    inputs = [value.float().requires_grad_() for value in (normal(3, 7, 2), normal(3, 7), normal().exp())]
    found, expected = (torch.autograd.grad(function(*inputs), inputs) for function in (compiled, loss))
    torch.testing.assert_close(found, expected)


def test_a_model_with_a_least_squares_head_trains():
    torch.manual_seed(0)
    features = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3))
    log_ridge = torch.nn.Parameter(torch.zeros(()))
    optimiser, losses = torch.optim.Adam([*features.parameters(), log_ridge], lr=0.05), []
    x = torch.rand(8, 24, 1) * 6 - 3
    y = torch.randn(8, 1, 1) * x.sin() + torch.randn(8, 1, 1) * x.cos()
    for _ in range(80):
        z = features(x)
        loss = (z[:, 12:] @ solution(z[:, :12], y[:, :12], log_ridge.exp()) - y[:, 12:]).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 20
