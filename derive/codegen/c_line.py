"""The statements of a straight line in C: each is one assignment of a form's program."""

from derive.codegen.program import Program, lower
from derive.codegen.scalars import SUMS, from_sums, infix, minuend
from derive.forms import Form, lines, welford

FIELDS = ("mean_x", "mean_y", "s_xx", "s_xy")
WELFORD_SUMS = """\
$real mean_x, mean_y;     /* the means, less the origin */
$real s_xx, s_xy;         /* sum of (x - mean x)^2, and of (x - mean x)(y - mean y) */"""

WELFORD_UPDATE = """\
if (state->count == 0) {{
    state->origin_x = x;
    state->origin_y = y;
}}
x -= state->origin_x;
y -= state->origin_y;

/* Welford: the means move by delta / n, and s_ab grows by (a - old mean)(b - new mean). */
{}
state->count += 1;"""

WELFORD_MERGE = """\
if (other->count == 0) return;
if (state->count == 0) {{
    *state = *other;
    return;
}}
/* The other means, measured from this origin. */
const $real right_mean_x = other->mean_x + (other->origin_x - state->origin_x);
const $real right_mean_y = other->mean_y + (other->origin_y - state->origin_y);
const $real left_count = ($real)state->count, right_count = ($real)other->count;

/* The spread of the whole is the spread within each part, plus that between their means. */
{}
state->count += other->count;"""

WELFORD_SOLVE = """\
if (!(state->s_xx > 0)) return ${{FIT}}_DEGENERATE;

/* The line has slope s_xy / s_xx and passes through the means. */
const $real mean_x = state->origin_x + state->mean_x;
const $real mean_y = state->origin_y + state->mean_y;
{}
model->params[0] = intercept;
model->params[1] = slope;
model->origin_x = state->origin_x;
model->mean_x = state->mean_x;
model->mean_y = mean_y;"""


def blocks(form: Form) -> dict[str, str]:
    """What goes into each gap of the frame."""
    return {"constants": "${FIT}_PARAMS = 2"} | (_welford() if form.steps else _raw_sums(form))


def _declare(program: Program, spelling: dict[str, str]) -> list[str]:
    return [f"const $real {name} = {infix(value, spelling)};" for name, value, _ in program.assignments]


def _update(kept: dict[str, str]) -> str:
    """In place, which is safe because each old mean is last read for its own delta."""
    spelling = (
        kept | {f"new_{field}": place for field, place in kept.items()} | {"count": "($real)state->count"}
    )
    program = lower(welford.update())
    return "\n".join(
        f"{spelling[name]} += {infix(value.args[1], spelling)};" if name in spelling else declaration
        for (name, value, _), declaration in zip(
            program.assignments, _declare(program, spelling), strict=True
        )
    )


def _merge(kept: dict[str, str]) -> str:
    spelling = {f"left_{field}": place for field, place in kept.items()}
    spelling |= {f"right_{field}": f"other->{field}" for field in FIELDS[2:]}
    stores = (f"{place} = {field};" for field, place in kept.items())
    return "\n".join([*_declare(lower(welford.merge()), spelling), *stores])


def _welford() -> dict[str, str]:
    kept = {field: f"state->{field}" for field in FIELDS}
    finish = _declare(lower(lines.FINISH), {field: kept[field] for field in FIELDS[2:]})
    return {
        "origin": "$real origin_x, origin_y; /* the first row, from which every row is measured */",
        "sums": WELFORD_SUMS,
        "model": "$real origin_x, mean_x;   /* their sum is the mean of x */\n$real mean_y;",
        "update": WELFORD_UPDATE.format(_update(kept)),
        "merge": WELFORD_MERGE.format(_merge(kept)),
        "solve": WELFORD_SOLVE.format("\n".join(finish)),
        "predict": "/* From the centre: the intercept can be too large to hold the digits that matter. */\n"
        "return model->mean_y + model->params[1] * ((x - model->origin_x) - model->mean_x);",
    }


def _raw_sums(form: Form) -> dict[str, str]:
    program, divisor = from_sums(form)
    kept = {name: f"state->{name}" for name in SUMS}
    solve = ["", "const $real n = ($real)state->count;"]
    for (name, value, _), declaration in zip(program.assignments, _declare(program, kept), strict=True):
        solve.append(declaration)
        if name == divisor:
            scale = infix(minuend(value), kept)
            solve.append(f"if (!({name} > $tolerance * {scale})) return ${{FIT}}_DEGENERATE;")
    results = zip(("params[0]", "params[1]", "mean_x", "mean_y"), program.outputs, strict=True)
    added = [f"{kept[name]} += other->{name};" for name in SUMS]
    return {
        "sums": f"$real {', '.join(SUMS)};",
        "model": "$real mean_x, mean_y;",
        "update": "\n".join(
            [*(f"{kept[name]} += {term};" for name, term in SUMS.items()), "state->count += 1;"]
        ),
        "merge": "\n".join([*added, "state->count += other->count;"]),
        "solve": "\n".join([*solve, *(f"model->{place} = {infix(e)};" for place, e in results)]),
        "predict": "return model->mean_y + model->params[1] * (x - model->mean_x);",
    }
