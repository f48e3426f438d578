"""The exact value of each float that a piece of code computes, with a new unknown for each rounding.

It rests on these facts, for results that are finite:

- A sum is off by at most u times its exact value. A product, quotient or fma is off by that plus η.
- A sum is exact if it is no larger in magnitude than either operand (Sterbenz), or is subnormal.
- The error of a sum is at most u times the rounded sum.
- The error-free transformations in `floats` do what their docstrings say.
"""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product

from derive.checker.rounding import floats
from derive.checker.rounding.floats import Format, Term, reachable
from derive.checker.rounding.magnitudes import NO_SIGNS, Limits, Polynomial, Unproved

MAX_OPERATIONS = 300
MAX_USES = 6  # of a product input. Their values are made first, since `shows` applies the oldest limits last


class Analysis(Limits):
    """With `may_fuse`, any use of a product may get it unrounded, as C compilers contract a*b + c."""

    def __init__(self, format: Format, may_fuse: bool = False) -> None:
        super().__init__()
        self.format, self.may_fuse = format, may_fuse
        self.u, self.eta = format.u, format.eta
        self.computed: list[Term] = []  # from the reader: each result, as often as the text works it out
        self._values: dict[Term, Polynomial] = {}
        self._lemmas: dict[Term, list[Callable[[], Polynomial | None]]] = {}
        self._products: dict[Term, list[Polynomial]] = {}  # the values of the uses that are left
        self._pairs: set[tuple[Term, Term]] = set()

    def input(self, value: Polynomial) -> Term:
        self._values[term := Term("input", data=object())] = value
        return term

    def product_input(self, each_use: Callable[[], Polynomial]) -> Term:
        """One that the caller may have left as a product. Until it is stored, two uses of it may differ."""
        self._products[term := Term("input", data=object())] = [each_use() for _ in range(MAX_USES)]
        return term

    def once_stored(self, term: Term) -> Polynomial:
        return self._value(Term("stored", term))

    def results(self, *terms: Term) -> list[Polynomial]:
        """The values of the code's results, provided that all of them are finite."""
        everything = reachable(*terms)
        if len(everything) > MAX_OPERATIONS:
            raise Unproved("the arithmetic is too long to analyse")
        # An infinity or NaN spreads through every operation but one: a division by it. So it must reach the
        # first result another way. A later step is free to ignore a low part.
        visible = set(reachable(terms[0], through_divisors=False))
        divisors = (term.args[1] for term in everything if term.op == "div")
        if any((term.args[0] if term.op == "abs" else term) not in visible for term in divisors):
            raise Unproved("an overflow in a divisor could go unnoticed")
        for term, times in Counter(self.computed).items():
            if times > 1 and term.op in ("add", "fma") and not all(map(self._is_float, term.args)):
                raise Unproved("a sum is computed twice, and a compiler could fuse a product into just one")
        self._find_transformations(everything)
        return list(map(self._value, terms))

    def require(self, smaller: Polynomial, larger: Polynomial, claim: str) -> None:
        if not self.shows(smaller, larger):
            raise Unproved(f"no proof was found that {claim}")

    def require_pair(self, high: Term, low: Term) -> None:
        """|low| ≤ u|high|. Call it after `results`."""
        self.require_floats(high, low)
        if (high, low) not in self._pairs and self._value(low).terms:
            raise Unproved("no proof was found that the low part is within rounding of the high one")

    def require_floats(self, *terms: Term) -> None:
        """The next step takes these for floats."""
        if not all(map(self._is_float, terms)):
            raise Unproved("a compiler could fuse a result into the next step")

    def require_nonnegative(self, term: Term) -> None:
        """Rounding never changes a sign."""
        if term.op in ("input", "constant"):
            self.require(Polynomial(), self._value(term), "a sum of magnitudes is not negative")
        elif term.op == "neg":
            raise Unproved("no proof was found that a sum of magnitudes is not negative")
        elif term.op != "abs" and not (term.op == "mul" and term.args[0] is term.args[1]):
            for operand in term.args:
                self.require_nonnegative(operand)

    def magnitude(self, value: Polynomial) -> Polynomial:
        """Exactly |value|: that of any one term, give or take the size of the others."""
        leading = Polynomial(sorted(value.terms.items(), key=lambda term: self.count_on(term[0]))[:1])
        rest = value - leading
        return leading.size() + (self.at_most(rest.size()) if rest.terms else 0)

    def _is_dwarfed(self, total: Polynomial, operand: Polynomial) -> bool:
        """Whether |total| is at most the larger of |operand| and the smallest normal number."""
        return self.shows(total * 16, self.magnitude(operand) * 15 + self.format.smallest_normal)

    def _is_float(self, term: Term) -> bool:
        """Whether every use of the term gets the same, rounded value."""
        if term.op in ("neg", "abs"):
            return self._is_float(term.args[0])
        # Compilers turn a division by a constant such as 2 into a product.
        is_scaled = term.op == "div" and all(part.op != "input" for part in reachable(term.args[1]))
        return not (self.may_fuse and (term.op == "mul" or is_scaled or term in self._products))

    def _value(self, term: Term) -> Polynomial:
        if term in self._values:
            return self._values[term]
        by_lemma = (lemma() for lemma in self._lemmas.get(term, ()))
        value = next((found for found in by_lemma if found is not None), None) or self._rounded(term)
        if self._is_float(term):
            self._values[term] = value
        return value

    def _rounded(self, term: Term) -> Polynomial:
        match term.op, list(map(self._value, term.args)):
            case "constant", []:
                return Polynomial.of(self.format.round(term.data))
            case "input", [] if term in self._products:
                if not self._products[term]:
                    raise Unproved("an input is used too often to analyse")
                return self._products[term].pop()
            case "stored", [a]:
                return a
            case "neg", [a]:
                return -a
            case "abs", [a]:
                return self.magnitude(a)
            case "add", [a, b]:
                exact, underflow = a + b, self.eta * self.may_fuse
                cancels = len(exact.terms) < len(a.terms.keys() | b.terms.keys())
                is_candidate = cancels and all(map(self._is_float, term.args))
                if is_candidate and all(self._is_dwarfed(exact, side) for side in (a, b)):
                    return exact
            case "mul", [a, b]:
                exact, underflow = a * b, self.eta
            case "div", [a, b]:
                exact, underflow = a * b.reciprocal(), self.eta
            case "fma", [a, b, c]:
                exact, underflow = a * b + c, self.eta
            case _:
                raise Unproved("the code reads a number that is none of its inputs")
        constant = Fraction(exact.terms.get((NO_SIGNS, ()), 0))
        if not (exact - constant).terms and self.format.round(constant) == constant:
            return exact
        return exact + self.at_most(exact.size() * self.u + underflow)

    def _find_transformations(self, terms: list[Term]) -> None:
        """Write down each transformation that the code could hold. The code's own terms then look them up."""

        def note(term: Term, lemma: Callable[..., Polynomial | None], *arguments: Term) -> None:
            if all(map(self._is_float, arguments)):
                self._lemmas.setdefault(term, []).append(partial(lemma, *arguments))

        splitter, split = Term("constant", data=Fraction(self.format.splitter)), []
        for term in terms:
            if term.op == "add":
                for a, b in (term.args, term.args[::-1]):
                    error, fast_error = floats.two_sum(a, b)[1], floats.fast_two_sum(a, b)[1]
                    note(error, self._error_of_sum, a, b, error)
                    note(fast_error, self._error_of_ordered_sum, a, b, fast_error)
            elif term.op == "fma":
                for rounded, error in floats.fused_two_products(*term.args[:2]):
                    note(error, self._error_of_product, *term.args[:2], rounded)
            elif term.op == "mul" and splitter in term.args:
                split.append(term.args[term.args[0] is splitter])
        for a, b in product(split, repeat=2):
            rounded, error = floats.split_two_product(a, b, self.format.splitter)
            note(rounded, self._nearly_product, a, b)
            note(error, self._error_of_product, a, b, rounded)

    def _error_of_sum(self, a: Term, b: Term, error: Term) -> Polynomial:
        self._pairs.add((a + b, error))
        return self._value(a) + self._value(b) - self._value(a + b)

    def _error_of_ordered_sum(self, a: Term, b: Term, error: Term) -> Polynomial | None:
        larger, smaller = self.magnitude(self._value(a)), self._value(b)
        if self.shows(smaller, larger) or self.shows(smaller * 2, larger + self.format.smallest_normal):
            return self._error_of_sum(a, b, error)
        return None

    def _nearly_product(self, a: Term, b: Term) -> Polynomial:
        exact = self._value(a) * self._value(b)
        return exact + self.at_most((exact.size() * self.u + self.eta) * 4)

    def _error_of_product(self, a: Term, b: Term, rounded: Term) -> Polynomial:
        return self._value(a) * self._value(b) - self._value(rounded) + self.at_most(4 * self.eta)
