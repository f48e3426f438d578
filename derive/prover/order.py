"""Which monomial is greater, and where one occurs in another."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile

from derive.algebra import Expr, walk
from derive.checker.polynomials import Monomial, Scalars, Word, merge
from derive.prover.view import View

FACTORS = ("qr_q", "qr_r", "cholesky", "svd_u", "svd_s", "svd_v")


def has_factors(e: Expr) -> bool:
    return any(node.op in FACTORS for node in walk(e))


class Order:
    """Matrix factors weigh most, so reduction eliminates them. Units, known not to be zero, weigh nothing."""

    def __init__(self, view: View, units: Iterable[Expr]) -> None:
        self.ring = view.ring
        monomials = [next(iter(poly)) for unit in units if len(poly := view.grid(unit)[0][0]) == 1]
        self.nonzero = {atom for scalars, _ in monomials for atom, _ in scalars}
        self.key, self.weight, self.is_unit = cache(self._key), cache(self._weight), cache(self._is_unit)

    def _is_unit(self, atom: int) -> bool:
        kind, content = self.ring.keys[atom][:2]
        if kind == "closed":
            return len(content) == 2 or (len(content) <= 4 and atom in self.nonzero)
        return kind == "scalar" and atom in self.nonzero

    def _weight(self, atom: int) -> int:
        kind, content = self.ring.keys[abs(atom)][:2]
        if kind in ("closed", "column"):
            return sum(map(self.weight, content))
        if kind in ("ones", "reciprocal", "root"):
            return 0 if kind == "ones" else 1
        source = self.ring.sources[content]
        if source.op in ("qr_q", "svd_u", "pinv"):
            return 8
        return 3 if has_factors(source) else 2 if source.op in ("inv", "sqrt", "reciprocal") else 1

    def essence(self, monomial: Monomial) -> Monomial:
        return tuple(item for item in monomial[0] if not self.is_unit(item[0])), monomial[1]

    def _key(self, monomial: Monomial) -> tuple:
        scalars, word = self.essence(monomial)
        atoms = [atom for atom, power in scalars for _ in range(power)]
        closed = [self.ring.keys[atom][1] for atom in atoms if self.ring.kind(atom) == "closed"]
        # A column of ones can cut a word in two, after which no rule matches it: prefer leads without.
        cuts = sum(self.ring.kind(atom) == "ones" for atom in word) + 2 * len(closed)
        sums = sorted((min(_spelling(w), _spelling(self.ring.reverse(w))) for w in closed), reverse=True)
        weight = sum(map(self.weight, (*atoms, *word)))
        return weight, -cuts, _spelling(word), sums, atoms[::-1], monomial[0][::-1]

    def hosts(self, monomial: Monomial) -> Iterator[tuple[Scalars, Word, Word]]:
        """Each word in a monomial that a rule could act on, with the scalars and the word that are left."""
        scalars, word = monomial
        yield scalars, word, ()
        for atom, power in scalars:
            if power > 0 and self.ring.kind(atom) == "closed":
                closed = self.ring.keys[atom][1]
                for host in dict.fromkeys((closed, self.ring.reverse(closed))):
                    yield merge(scalars, ((atom, -1),)), host, word

    def places(self, pattern: Word, host: Word) -> list[tuple[Word, Word]]:
        """Each (left, right) with left·pattern·right = host, given that diagonal atoms commute."""
        if not pattern:
            return [((), ())]
        if not set(pattern) <= set(host):
            return []
        head = self._run(pattern)
        tail = self._run(pattern[len(head) :][::-1])
        middle = pattern[len(head) : len(pattern) - len(tail)]
        found = []
        for i in range(len(host) - len(middle) + 1) if middle else range(1, len(host) + 1):
            if host[i : i + len(middle)] == middle:
                left, right = (
                    self._without(host[:i][::-1], head),
                    self._without(host[i + len(middle) :], tail),
                )
                if left is not None and right is not None:
                    found.append((left[::-1], right))
        return found

    def overlaps(self, u: Word, v: Word) -> Iterator[tuple[Word, Word]]:
        """Each (head, tail) with u·tail = head·v in which u and v share some atoms."""
        if set(u).isdisjoint(v):
            return
        starts = dict.fromkeys((v, self._run(v)[::-1] + v[len(self._run(v)) :]))
        cut = len(u) - len(self._run(u[::-1]))
        for end in dict.fromkeys((u, u[:cut] + u[cut:][::-1])):
            for start in starts:
                for shared in range(1, min(len(u), len(v))):
                    if end[-shared:] == start[:shared]:
                        yield end[:-shared], start[shared:]

    def _run(self, word: Word) -> Word:
        return tuple(takewhile(self.ring.is_diagonal, word))

    def _without(self, word: Word, diagonals: Word) -> Word | None:
        run = self._run(word)
        if not Counter(diagonals) <= Counter(run):
            return None
        return (*(Counter(run) - Counter(diagonals)).elements(), *word[len(run) :])


def _spelling(word: Word) -> tuple[int, list[int]]:
    return len(word), [2 * abs(atom) + (atom < 0) for atom in word]
