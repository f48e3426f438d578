"""Renders a program as a batched Python function, in torch or in NumPy."""

import textwrap
from dataclasses import dataclass

from derive.algebra import Expr, walk
from derive.algebra.printing import text
from derive.program.formulas import StraightLine

WIDTH = 110
SUM, PRODUCT, PREFIX, POWER, ATOM = range(5)
INFIX = {
    "add": ("+", SUM),
    "sub": ("-", SUM),
    "mul": ("*", PRODUCT),
    "div": ("/", PRODUCT),
    "matmul": ("@", PRODUCT),
}


@dataclass(frozen=True)
class Library:
    imports: str
    module: str
    array: str
    axis: str
    keep: str
    concatenate: str
    broadcast: str
    triangular_solve: str


TORCH = Library(
    imports="import torch",
    module="torch",
    array="torch.Tensor",
    axis="dim",
    keep="keepdim",
    concatenate="torch.cat",
    broadcast="torch.broadcast_tensors",
    triangular_solve="torch.linalg.solve_triangular({matrix}, {right}, upper={upper})",
)
NUMPY = Library(
    imports="import numpy as np",
    module="np",
    array="np.ndarray",
    axis="axis",
    keep="keepdims",
    concatenate="np.concatenate",
    broadcast="np.broadcast_arrays",
    triangular_solve="np.linalg.solve({matrix}, {right})",
)
LIBRARIES = {"torch": TORCH, "numpy": NUMPY}


def docstring(paragraphs: list[str], indent: str = "") -> str:
    filled = [textwrap.fill(paragraph, WIDTH - 6 - len(indent)) for paragraph in paragraphs]
    body = "\n\n".join(filled)
    return textwrap.indent(f'"""{body}\n"""' if "\n" in body else f'"""{body}"""', indent)


def define(
    name: str, inputs: tuple[str, ...], results: int, summary: str, body: list[str], array: str
) -> str:
    """A function of arrays, laid out as the formatter would."""
    parameters = [f"{parameter}: {array}" for parameter in inputs]
    returns = array if results == 1 else f"tuple[{array}, ...]"
    head = f"def {name}({', '.join(parameters)}) -> {returns}:"
    if len(head) > WIDTH:
        head = "\n".join(
            [f"def {name}(", *(f"    {parameter}," for parameter in parameters), f") -> {returns}:"]
        )
    return "\n".join([head, docstring([summary], "    "), *(f"    {line}" for line in body)]) + "\n"


@dataclass(frozen=True)
class Renderer:
    """`rows` is the axis that runs over rows: -1 if columns are vectors, -2 if everything is a matrix."""

    library: Library
    rows: int

    def function(self, program: StraightLine) -> str:
        body = [*self.statements(program), f"return {', '.join(map(self.code, program.outputs))}"]
        results = len(program.outputs)
        return define(program.name, program.inputs, results, program.summary, body, self.library.array)

    def statements(self, program: StraightLine) -> list[str]:
        module, lines = self.library.module, []
        names = {assignment.value: assignment.name for assignment in program.assignments}
        if any(e.op == "size" for _, value, _ in program.assignments for e in walk(value)):
            lines.append(f"n = {program.inputs[0]}.shape[{self.rows}]")
        for name, value, source in program.assignments:
            if value.op in ("qr_q", "qr_r"):
                q, r = (names[Expr(op, *value.args)] for op in ("qr_q", "qr_r"))
                lines.append(f"{q}, {r} = {module}.linalg.qr({self.code(value.args[0])})")
            elif value.op in ("svd_u", "svd_s", "svd_v"):
                u, s, v = (names[Expr(op, *value.args)] for op in ("svd_u", "svd_s", "svd_v"))
                lines.append(
                    f"{u}, {s}, {v}h = {module}.linalg.svd({self.code(value.args[0])}, full_matrices=False)"
                )
                lines.append(f"{s}, {v} = {s}[..., None], {v}h.mT")
            else:
                line = f"{name} = {self.code(value)}"
                explained = f"{line}  # {text(source)}"
                is_plain = all(e.op in (*INFIX, "symbol", "number", "size", "pow") for e in walk(value))
                lines.append(line if is_plain or len(explained) + 4 > WIDTH else explained)
        return list(dict.fromkeys(lines))

    def code(self, e: Expr, needed: int = SUM) -> str:
        level, written = self._write(e)
        return written if level >= needed else f"({written})"

    def _write(self, e: Expr) -> tuple[int, str]:
        library, code = self.library, self.code
        along = f"{library.axis}={self.rows}"
        match e.op, e.args:
            case "symbol", ():
                return ATOM, e.data[0]
            case "number", () if e.data.denominator == 1 and e.data >= 0:
                return ATOM, str(e.data)
            case "size", () if e.data == ("n",):
                return ATOM, "n"
            case op, (a, b) if op in INFIX:
                sign, level = INFIX[op]
                return level, f"{code(a, level)} {sign} {code(b, level + 1)}"
            case "neg", (a,):
                return PREFIX, f"-{code(a, POWER)}"
            case "pow", (a,):
                sign = "**" if a.op == "symbol" else " ** "
                return POWER, f"{code(a, ATOM)}{sign}{e.data}"
            case "transpose", (a,):
                return ATOM, f"{code(a, ATOM)}.mT"
            case "sum" | "mean", (a,):
                return ATOM, f"{code(a, ATOM)}.{e.op}({along}, {library.keep}=True)"
            case "vstack", parts:
                return ATOM, f"{library.concatenate}([{', '.join(map(code, parts))}], {along})"
            case "inv" | "cholesky", (a,):
                return ATOM, f"{library.module}.linalg.{e.op}({code(a)})"
            case "solve", (a, b):
                return self._solve(a, b)
        raise NotImplementedError(f"there is no array code for {text(e)}")

    def _solve(self, a: Expr, b: Expr) -> tuple[int, str]:
        if a.op == "diag":
            return self._write(b / a.args[0])
        upper, lower = a.op == "triu", a.op == "transpose" and a.args[0].op == "triu"
        if not (upper or lower):
            return ATOM, f"{self.library.module}.linalg.solve({self.code(a)}, {self.code(b)})"
        matrix = a.args[0] if upper else a.args[0].args[0].args[0]
        return ATOM, self.library.triangular_solve.format(
            matrix=self.code(matrix), right=self.code(b), upper=upper
        )
