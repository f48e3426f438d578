"""Writes expressions and facts as plain text or as LaTeX, exactly as they were built."""

from dataclasses import dataclass

from derive.algebra import UNIT, Dim, Expr, Fact, walk

SUM, PRODUCT, PREFIX, POWER, ATOM = range(5)
LONGEST = 2000  # characters of one subexpression: shared parts could otherwise print exponentially often

# For each operation: how tightly it binds, how tightly each argument must, its text and its LaTeX.
PATTERNS: dict[str, tuple[int, tuple[int, ...], str, str]] = {
    "add": (SUM, (SUM, SUM), "{} + {}", "{} + {}"),
    "sub": (SUM, (SUM, PRODUCT), "{} - {}", "{} - {}"),
    "neg": (SUM, (PRODUCT,), "-{}", "-{}"),
    "mul": (PRODUCT, (PRODUCT, PREFIX), "{}·{}", r"{} \, {}"),
    "scale": (PRODUCT, (PRODUCT, PREFIX), "{}·{}", r"{} \, {}"),
    "hadamard": (PRODUCT, (PREFIX, PREFIX), "{}∘{}", r"{} \circ {}"),
    "matmul": (PRODUCT, (PRODUCT, PRODUCT), "{} {}", "{} {}"),
    "div": (PRODUCT, (PRODUCT, PREFIX), "{}/{}", r"\frac{{{}}}{{{}}}"),
    "reciprocal": (PRODUCT, (PREFIX,), "1/{}", r"\frac{{1}}{{{}}}"),
    "solve": (PRODUCT, (ATOM, PRODUCT), "{}⁻¹ {}", "{}^{{-1}} {}"),
    "transpose": (POWER, (ATOM,), "{}ᵀ", r"{}^{{\top}}"),
    "inv": (POWER, (ATOM,), "{}⁻¹", "{}^{{-1}}"),
    "pinv": (POWER, (ATOM,), "{}⁺", "{}^{{+}}"),
    "sum": (ATOM, (SUM,), "sum({})", r"\sum {}"),
    "mean": (ATOM, (SUM,), "mean({})", r"\overline{{{}}}"),
    "sqrt": (ATOM, (SUM,), "sqrt({})", r"\sqrt{{{}}}"),
}
FUNCTIONS = {"qr_q": "Q", "qr_r": "R", "cholesky": "chol", "svd_u": "U", "svd_s": "s", "svd_v": "V"}
GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "λ": "lambda", "σ": "sigma"}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def text(item: Expr | Fact) -> str:
    return Printer(False).write(item)


def latex(item: Expr | Fact) -> str:
    return Printer(True).write(item)


def names(*roots: Expr) -> list[Expr]:
    """The named parts that a reader needs defined, each after those that its definition uses."""
    return [e for e in walk(*roots) if e.op == "named"]


@dataclass
class Printer:
    as_latex: bool

    def pick(self, plain: str, typeset: str) -> str:
        return typeset if self.as_latex else plain

    def write(self, item: Expr | Fact) -> str:
        if isinstance(item, Fact):
            return self._fact(*item)
        written: dict[Expr, tuple[int, str]] = {}
        for e in walk(item, skip=lambda e: e.op == "named"):
            args = [(ATOM, self._name(*a.data)) if a.op == "named" else written[a] for a in e.args]
            level, result = self._node(e, args)
            written[e] = (level, result) if len(result) <= LONGEST else (ATOM, self.pick("…", r"\ldots"))
        return self._name(*item.data) if item.op == "named" else written[item][1]

    def _fact(self, kind: str, term: Expr) -> str:
        if kind == "zero":
            left, right = term.args if term.op == "sub" else (term, None)
            return f"{self.write(left)} = {'0' if right is None else self.write(right)}"
        if kind == "nonnegative":
            left, right = term.args if term.op == "sub" else (term, None)
            return f"{self.write(left)} {self.pick('≥', GEQ)} {'0' if right is None else self.write(right)}"
        if kind == "independent" and (term.is_scalar or term.op == "diag"):
            return self.write(term if term.is_scalar else term.args[0]) + self.pick(" ≠ 0", r" \neq 0")
        if term.is_scalar:
            return f"{self.write(term)} > 0"
        square = "is positive definite" if kind == "definite" else "is invertible"
        words = square if term.rows == term.cols else "has full column rank"
        return self.write(term) + self.pick(f" {words}", rf" \text{{ {words}}}")

    def _name(self, name: str, typeset: str | None = None) -> str:
        if not self.as_latex or typeset:
            return self.pick(name, typeset or "")
        base, _, index = name.partition("_")
        base = f"\\{GREEK[base]}" if base in GREEK else base if len(base) == 1 else rf"\mathrm{{{base}}}"
        return f"{base}_{{{index.replace('_', ',')}}}" if index else base

    def _bracket(self, written: tuple[int, str], needed: int) -> str:
        level, result = written
        return result if level >= needed else self.pick(f"({result})", rf"\left({result}\right)")

    def _node(self, e: Expr, args: list[tuple[int, str]]) -> tuple[int, str]:
        bare = [result for _, result in args]
        match e.op:
            case "symbol":
                return ATOM, self._name(e.data[0])
            case "number" if e.data.denominator == 1:
                return SUM if e.data < 0 else ATOM, str(e.data)
            case "number":
                typeset = rf"\frac{{{e.data.numerator}}}{{{e.data.denominator}}}"
                return SUM if e.data < 0 else PRODUCT, self.pick(str(e.data), typeset)
            case "size":
                return ATOM if len(_sizes(e.data)) == 1 else SUM, " + ".join(_sizes(e.data))
            case "ones" | "eye" | "zeros":
                return ATOM, {"ones": self.pick("1", r"\mathbf{1}"), "eye": "I", "zeros": "0"}[e.op]
            case "plus":
                return SUM, " + ".join(bare)
            case "pow":
                exponent = self.pick(str(e.data).translate(SUPERSCRIPTS), f"^{{{e.data}}}")
                return POWER, self._bracket(args[0], ATOM) + exponent
            case "hstack" | "vstack":
                plain, typeset = (", ", " & ") if e.op == "hstack" else ("; ", r" \\ ")
                return ATOM, self.pick(
                    f"[{plain.join(bare)}]", rf"\begin{{bmatrix}} {typeset.join(bare)} \end{{bmatrix}}"
                )
            case "block":
                index = _index(e)
                return POWER, self._bracket(args[0], ATOM) + self.pick(f"[{index}]", f"[{index}]")
            case "div" | "reciprocal" if self.as_latex:
                return POWER, PATTERNS[e.op][3].format(*bare)
            case "sum" if self.as_latex:
                return SUM + 0, rf"\sum {self._bracket(args[0], PRODUCT)}"
            case "mul" if not any(a.is_scalar for a in e.args) and e.cols != UNIT:
                return self._pattern("hadamard", args)
        if e.op in PATTERNS:
            return self._pattern(e.op, args)
        name = FUNCTIONS.get(e.op, e.op)
        return ATOM, self.pick(f"{name}({bare[0]})", rf"\operatorname{{{name}}}\left({bare[0]}\right)")

    def _pattern(self, op: str, args: list[tuple[int, str]]) -> tuple[int, str]:
        level, needed, plain, typeset = PATTERNS[op]
        return level, self.pick(plain, typeset).format(*map(self._bracket, args, needed))


GEQ = r"\geq"


def _sizes(dim: Dim) -> list[str]:
    return [part for part in dim if isinstance(part, str)] + ([str(dim.count(1))] if 1 in dim else [])


def _index(e: Expr) -> str:
    """The rows and columns of a block, written as in Python."""
    spans = []
    for dim, (start, stop) in zip(e.args[0].shape, (e.data[:2], e.data[2:]), strict=True):
        first, last = ("+".join(_sizes(dim[:end])) for end in (start, stop))
        spans.append(
            first or "0" if dim[start:stop] == UNIT else f"{first}:{last if stop < len(dim) else ''}"
        )
    return spans[0] if e.args[0].cols == UNIT else ", ".join(spans)
