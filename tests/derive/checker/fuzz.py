"""Throws random expressions and steps at the checker, and evaluates exactly whatever it accepts."""

import random
from collections import Counter
from contextlib import suppress

from derive import algebra as a
from derive.algebra import Expr, Fact, ShapeError
from derive.algebra.exact import Evaluator
from derive.algebra.printing import text
from derive.checker import Rejected, Step, TooLarge
from derive.checker.rules import Ledger
from derive.prover.view import View

X, A, S = a.matrix("X", "n", "p"), a.matrix("A", "p", "p"), a.matrix("S", "p", "p")
x, y, w, b = a.column("x"), a.column("y"), a.column("w"), a.column("b", "p")
s, t, k, pair = a.scalar("s"), a.scalar("t"), a.scalar("k"), a.column("v", 2)
SYMBOLS = [X, A, S, x, y, w, b, s, t, k, pair]
LEAVES = [*SYMBOLS, a.ones("n"), a.ones("p"), a.eye("p"), a.size("n"), *map(a.number, (0, 1, -1, 2))]
LEAVES += [X @ b, X.T @ x, w * (X @ b), X @ A @ b]  # columns that are products have their own rule
CONDITIONS = [
    a.independent(X),
    a.definite(S),
    a.nonnegative(w),
    a.nonzero(b),
    a.nonzero(s),
    a.definite(k),
    a.equal(y, X @ b),
]
KINDS = ("zero", "nonnegative", "independent", "definite")
UNARY = [
    "transpose",
    "transpose",
    "diag",
    "neg",
    "sum",
    "mean",
    "sqrt",
    "inv",
    "pinv",
    "triu",
    "cholesky",
    "qr_q",
    "qr_r",
    "svd_u",
    "svd_s",
    "svd_v",
]
BINARY = ["add", "sub", "mul", "mul", "div", "matmul", "matmul", "matmul", "hstack", "vstack"]


def dataset(generator):
    """Tiny entries and sizes, so that zeros, ties and singular matrices are common."""
    while True:
        p = generator.randint(1, 2)
        length = Evaluator({}, {"n": generator.randint(p, 3), "p": p}).length
        data = {}
        for symbol in SYMBOLS:
            low = {w: 0, k: 1}.get(symbol, -2)
            rows, cols = map(length, symbol.shape)
            data[symbol] = [[generator.randint(low, 2) for _ in range(cols)] for _ in range(rows)]
        drawn = Evaluator(data)
        evaluator = Evaluator(data | {y: drawn(X @ b), S: drawn(S.T @ S)})
        if all(map(evaluator.holds, CONDITIONS)):
            return evaluator


def random_term(generator, pool):
    while True:
        first, second = generator.choice(pool), generator.choice(pool)
        with suppress(ShapeError):
            match generator.randrange(9):
                case 0 | 1:
                    return Expr(generator.choice(UNARY), first)
                case 2:
                    return generator.choice([first**2, first.T @ first, first @ first.T])
                case 3 if first.shape != (a.UNIT, a.UNIT):
                    return a.block(first, *(generator.randrange(len(dim)) for dim in first.shape))
                case _:
                    return Expr(generator.choice(BINARY), first, second)


def random_steps(generator, term, pool):
    alike = [other for other in pool if other.shape == term.shape] or [term]
    nothing, rewrites = a.zeros(*term.shape), generator.choice([(), ((y, X @ b),), ((x, y),)])
    for other in generator.sample(alike, min(4, len(alike))):
        yield Step("algebra", a.equal(term, other), nothing, rewrites)
        yield Step("algebra", Fact(generator.choice(KINDS), term), other, rewrites)
        yield Step(
            "algebra", a.equal((term - other + other) * (term - other + other), other * other), nothing
        )
        for kind in KINDS[1:]:
            yield Step("algebra", Fact(kind, term - other + other), term)
        yield Step("roots", a.equal(term, other), other)
    yield Step("algebra", Fact("zero", term.T @ term), a.zeros(term.cols, term.cols))
    yield Step("squares", Fact("zero", term), nothing)
    yield Step("rank", a.nonnegative(a.size(term.rows) - a.size(term.cols)), term)
    yield Step("given", Fact(generator.choice(KINDS), term), nothing)
    if term.core.op == "matmul":
        yield Step("factor", a.independent(term.core.args[1]), term.core.args[0])
        yield Step("factor", a.independent(term.core.args[0]), term.core.args[1])


def fuzz(seed, terms=40):
    """Counts what the checker accepted, by rule. Fails if any of it is false on a dataset."""
    generator, accepted = random.Random(seed), Counter()
    datasets = [dataset(generator) for _ in range(3)]
    ledger, pool, views = Ledger(CONDITIONS), list(LEAVES), [View(False, ()), View(True, ())]

    def confirm(rule, fact):
        accepted[rule] += 1
        assert all(data.holds(fact) for data in datasets), f"seed {seed}, {rule}: {text(fact)}"

    for condition in CONDITIONS:
        ledger.apply(Step("given", condition, a.number(0)))
    for _ in range(terms):
        term = random_term(generator, pool)
        with suppress(Rejected, TooLarge):
            ledger.admit(term.core)
            for view in views:
                rows, cols = view.ring.blocks(term.rows), view.ring.blocks(term.cols)
                grid = view.grid(term)
                blocks = [
                    [view.expression(grid[i][j], (r, c)) for j, c in enumerate(cols)]
                    for i, r in enumerate(rows)
                ]
                confirm("expansion", a.equal(term, a.vstack(*(a.hstack(*row) for row in blocks))))
            for kind in KINDS:
                if ledger.holds(kind, term):
                    confirm(kind, Fact(kind, term))
            for step in random_steps(generator, term, pool):
                with suppress(Rejected, ShapeError):
                    ledger.apply(step)
                    confirm(step.rule, step.claim)
            pool.append(term)
    for fact in ledger.known:
        confirm("known", fact)
    return accepted
