"""The statements of a C solver for several columns: loops around the steps for one pair of columns."""

from derive.codegen.program import lower
from derive.codegen.request import Model
from derive.codegen.scalars import infix, step
from derive.forms import Form, welford
from derive.forms.steps import ELIMINATE, PRODUCT, QUOTIENT

TERMS, PREDICTORS = "${FIT}_TERMS", "${FIT}_PREDICTORS"
PAIR = ("j", "k"), [("j", "k")]
# Where the loops keep each variable of Welford's steps.
PLACES = {
    "j": "row[j]",
    "k": "row[k]",
    "delta_j": "delta[j]",
    "gap_j": "gap[j]",
    "gap_k": "gap[k]",
    "mean_j": "state->mean[j]",
    "new_mean_k": "state->mean[k]",
    "left_mean_j": "state->mean[j]",
    "left_s_jk": "state->s[j][k]",
    "right_mean_j": "right.mean[j]",
    "right_s_jk": "right.s[j][k]",
}

MOVE_COLUMNS = f"""\
for (int j = 0; j < {TERMS}; j++) right.mean[j] += right.origin_x[j] - state->origin_x[j];
right.mean[{TERMS}] += right.origin_y - state->origin_y;"""

MOVE_POWERS = f"""
/* Measure the same rows from another origin. */
static inline void ${{fit}}_move(${{fit}}_state *state, $real origin_x, $real origin_y)
{{
    /* By the binomial theorem, in passes that each add gap times a power to the next power up. */
    const $real gap = state->origin_x - origin_x;
    for (int pass = 0; pass < {TERMS}; pass++) {{
        for (int j = {TERMS} - 1; j >= pass && j > 0; j--) {{
            state->mean[j] += gap * state->mean[j - 1];
            for (int k = 0; k <= {TERMS}; k++) state->s[j][k] += gap * state->s[j - 1][k];
            for (int k = 0; k < {TERMS}; k++) state->s[k][j] += gap * state->s[k][j - 1];
        }}
        if (pass == 0) state->mean[0] += gap;
    }}
    state->mean[{TERMS}] += state->origin_y - origin_y;
    state->origin_x = origin_x;
    state->origin_y = origin_y;
}}
"""

EXPAND_POWERS = f"""

/* So far the powers are of x - origin. Horner's scheme turns them into powers of x. */
for (int pass = 0; pass < {TERMS}; pass++)
    for (int j = {TERMS} - 1; j >= pass; j--)
        model->params[j] -= state->origin_x * model->params[j + 1];"""


def blocks(form: Form, model: Model) -> dict[str, str]:
    """What goes into each gap of the frame."""
    is_centred = bool(form.steps)
    constants = [
        *[f"{PREDICTORS} = {model.predictors},"] * (model.predictors != 1),
        f"${{FIT}}_PARAMS = {model.terms + model.intercept},",
        f"{TERMS} = {model.terms + (model.intercept and not is_centred)} /* columns besides y */",
    ]
    return {"constants": "\n".join(constants)} | (_centred(model) if is_centred else _raw(model))


def _terms(model: Model, is_centred: bool) -> str:
    """The helper that lays out the columns of one row."""
    first = int(model.intercept and not is_centred)
    body = ["row[0] = 1;"] * first
    names = ("x", "origin_x")[: 1 + is_centred]
    if model.predictors == 1:
        parameters = [f"$real {name}" for name in names]
        body.append(f"row[{first}] = {' - '.join(names)};")
        if model.degree > 1:
            body.append(f"for (int j = {first + 1}; j < {TERMS}; j++) row[j] = row[j - 1] * row[{first}];")
    else:
        parameters = [f"const $real {name}[{PREDICTORS}]" for name in names]
        value = " - ".join(f"{name}[j]" for name in names)
        body.append(f"for (int j = 0; j < {PREDICTORS}; j++) row[j{' + 1' * first}] = {value};")
    statements = "".join(f"    {line}\n" for line in body)
    return f"""
/* The columns that x gives one row{", measured from the origin" * is_centred}. */
static inline void ${{fit}}_terms($real row[{TERMS}], {", ".join(parameters)})
{{
{statements}}}
"""


def _each_pair(statement: str, start: str = "j") -> str:
    return f"""\
for (int j = 0; j < {TERMS}; j++)
    for (int k = {start}; k <= {TERMS}; k++)
        {statement};"""


def _elimination(solved: str) -> str:
    return f"""
/* Eliminate column by column (LDL'). A pivot is what the earlier columns leave of a sum of squares. */
$real s[{TERMS}][{TERMS} + 1];
{_each_pair("s[j][k] = state->s[j][k]")}
for (int i = 0; i < {TERMS}; i++) {{
    if (!(s[i][i] > $tolerance * state->s[i][i])) return ${{FIT}}_DEGENERATE;
    for (int j = i + 1; j < {TERMS}; j++) {{
        const $real multiplier = {step(QUOTIENT, "s[i][j]", "s[i][i]")};
        for (int k = j; k <= {TERMS}; k++) s[j][k] = {step(ELIMINATE, "s[j][k]", "multiplier", "s[i][k]")};
    }}
}}

/* Substitute back: b_j = (s_jy - sum of s_jk b_k over the later k) / s_jj. */
for (int j = {TERMS} - 1; j >= 0; j--) {{
    $real rest = s[j][{TERMS}];
    for (int k = j + 1; k < {TERMS}; k++) rest = {step(ELIMINATE, "rest", "s[j][k]", f"{solved}[k]")};
    {solved}[j] = {step(QUOTIENT, "rest", "s[j][j]")};
}}
"""


def _raw(model: Model) -> dict[str, str]:
    return {
        "sums": f"$real s[{TERMS}][{TERMS} + 1]; /* the upper triangle of X'X, with X'y beside it */",
        "helpers": _terms(model, is_centred=False),
        "update": f"""\
$real row[{TERMS} + 1];
${{fit}}_terms(row, x);
row[{TERMS}] = y;
{_each_pair(f"state->s[j][k] += {step(PRODUCT, 'row[j]', 'row[k]')}")}
state->count += 1;""",
        "merge": _each_pair("state->s[j][k] += other->s[j][k]") + "\nstate->count += other->count;",
        "solve": _elimination("model->params"),
        "predict": f"""\
$real row[{TERMS}], sum = 0;
${{fit}}_terms(row, x);
for (int j = 0; j < {TERMS}; j++) sum += model->params[j] * row[j];
return sum;""",
    }


def _centred(model: Model) -> dict[str, str]:
    is_curve = model.degree > 1
    start = "0" if is_curve else "j"  # moving the origin of powers needs both triangles
    origin = "origin_x" if is_curve else f"origin_x[{TERMS}]"
    centre = "state->mean[j]" if is_curve else "(state->origin_x[j] + state->mean[j])"
    update = {name: value for name, value, _ in lower(welford.update(*PAIR)).assignments}
    merge = {name: infix(value, PLACES) for name, value, _ in lower(welford.merge(*PAIR)).assignments}

    def copy_origin(target: str, source: str) -> str:
        if is_curve:
            return f"{target}->origin_x = {source};"
        return f"for (int j = 0; j < {TERMS}; j++) {target}->origin_x[j] = {source}[j];"

    return {
        "origin": f"$real {origin}, origin_y; /* the first row, from which every row is measured */",
        "sums": f"""\
$real mean[{TERMS} + 1]; /* of each column so measured, with y last */
$real s[{TERMS}][{TERMS} + 1]; /* sum of (column j - mean j)(column k - mean k), for k >= {start} */""",
        "model": f"""\
$real {origin}, mean[{TERMS}], mean_y; /* the centre of the data */
$real slopes[{TERMS}]; /* of the columns about that centre */""",
        "helpers": _terms(model, is_centred=True) + MOVE_POWERS * is_curve,
        "update": f"""\
if (state->count == 0) {{
    {copy_origin("state", "x")}
    state->origin_y = y;
}}
$real row[{TERMS} + 1], delta[{TERMS} + 1];
${{fit}}_terms(row, x, state->origin_x);
row[{TERMS}] = y - state->origin_y;

/* Welford: the means move by delta / n, and s_jk grows by (j - old mean)(k - new mean). */
state->count += 1;
const $real new_count = ($real)state->count;
for (int j = 0; j <= {TERMS}; j++) {{
    delta[j] = {infix(update["delta_j"], PLACES)};
    state->mean[j] += {infix(update["new_mean_j"].args[1], PLACES)};
}}
{_each_pair(f"state->s[j][k] += {infix(update['new_s_jk'].args[1], PLACES)}", start)}""",
        "merge": f"""\
if (other->count == 0) return;
if (state->count == 0) {{
    *state = *other;
    return;
}}
/* The other rows, measured from this origin. */
${{fit}}_state right = *other;
{"${fit}_move(&right, state->origin_x, state->origin_y);" if is_curve else MOVE_COLUMNS}

/* The spread of the whole is the spread within each part, plus that between their means. */
const $real left_count = ($real)state->count, right_count = ($real)right.count;
const $real count = {merge["count"]};
const $real share = {merge["share"]};
const $real weight = {merge["weight"]};
$real gap[{TERMS} + 1];
for (int j = 0; j <= {TERMS}; j++) {{
    gap[j] = {merge["gap_j"]};
    state->mean[j] = {merge["mean_j"]};
}}
{_each_pair(f"state->s[j][k] = {merge['s_jk']}", start)}
state->count += right.count;""",
        "solve": f"""{_elimination("model->slopes")}
/* The fit passes through the means: b_0 = mean y - sum of b_j mean j. */
{copy_origin("model", "state->origin_x")}
model->mean_y = state->origin_y + state->mean[{TERMS}];
model->params[0] = model->mean_y;
for (int j = 0; j < {TERMS}; j++) {{
    model->mean[j] = state->mean[j];
    model->params[j + 1] = model->slopes[j];
    model->params[0] -= model->slopes[j] * {centre};
}}{EXPAND_POWERS * is_curve}""",
        "predict": f"""\
/* From the centre: the intercept can be too large to hold the digits that matter. */
$real row[{TERMS}], sum = 0;
${{fit}}_terms(row, x, model->origin_x);
for (int j = 0; j < {TERMS}; j++) sum += model->slopes[j] * (row[j] - model->mean[j]);
return model->mean_y + sum;""",
    }
