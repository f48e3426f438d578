"""The statements of a C solver for several columns: loops around the steps for one pair of columns."""

from derive.codegen.program import lower
from derive.codegen.request import Model
from derive.codegen.scalars import infix, step
from derive.forms import Form, Formula, welford
from derive.forms.steps import ACCUMULATE, ELIMINATE, MERGE, QUOTIENT

TERMS = "${FIT}_TERMS"
HELPER = """
/* {summary} */
static inline void ${{fit}}_{name}({parameters})
{{
{body}
}}
"""
MOVE_POWERS = f"""\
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
    state->origin_y = origin_y;"""

ELIMINATION = f"""
/* Eliminate one column at a time (LDL'). Each pivot is what the earlier columns leave of a sum of squares. */
$real s[{TERMS}][{TERMS} + 1];
for (int j = 0; j < {TERMS}; j++)
    for (int k = j; k <= {TERMS}; k++) s[j][k] = state->s[j][k];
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
    for (int k = j + 1; k < {TERMS}; k++) rest = {step(ELIMINATE, "rest", "s[j][k]", "model->SOLVED[k]")};
    model->SOLVED[j] = {step(QUOTIENT, "rest", "s[j][j]")};
}}
"""

EXPAND_POWERS = f"""
/* So far the powers are of x - origin. Horner's scheme turns them into powers of x. */
for (int pass = 0; pass < {TERMS}; pass++)
    for (int j = {TERMS} - 1; j >= pass; j--) model->params[j] -= state->origin_x * model->params[j + 1];"""


def blocks(form: Form, model: Model) -> dict[str, str]:
    """What goes into each gap of the frame."""
    is_centred = bool(form.steps)
    constants = [
        f"${{FIT}}_PARAMS = {model.terms + model.intercept},",
        f"{TERMS} = {model.terms + (model.intercept and not is_centred)} /* columns besides y */",
    ]
    if model.predictors != 1:
        constants.insert(0, f"${{FIT}}_PREDICTORS = {model.predictors},")
    return {"constants": "\n".join(constants)} | (_centred(model) if is_centred else _raw(model))


def _terms(model: Model, is_centred: bool) -> str:
    """The helper that lays out the columns of one row."""
    first = int(model.intercept and not is_centred)
    body = ["row[0] = 1;"] * first
    if model.predictors == 1:
        parameters = "$real x" + ", $real origin_x" * is_centred
        body.append(f"row[{first}] = x{' - origin_x' * is_centred};")
        if model.degree > 1:
            body.append(f"for (int j = {first + 1}; j < {TERMS}; j++) row[j] = row[j - 1] * row[{first}];")
    else:
        parameters = (
            "const $real x[${FIT}_PREDICTORS]" + ", const $real origin_x[${FIT}_PREDICTORS]" * is_centred
        )
        place, value = "j" + " + 1" * first, "x[j]" + " - origin_x[j]" * is_centred
        body.append(f"for (int j = 0; j < ${{FIT}}_PREDICTORS; j++) row[{place}] = {value};")
    return HELPER.format(
        summary=f"The columns that x gives one row{', measured from the origin' * is_centred}.",
        name="terms",
        parameters=f"$real row[{TERMS}], {parameters}",
        body="\n".join(f"    {line}" for line in body),
    )


def _pairs(statement: str, start: str = "j") -> str:
    return f"for (int j = 0; j < {TERMS}; j++)\n    for (int k = {start}; k <= {TERMS}; k++)\n        {statement};"


def _raw(model: Model) -> dict[str, str]:
    entry = "state->s[j][k]"
    return {
        "state": f"$real s[{TERMS}][{TERMS} + 1]; /* the upper triangle of X'X, with X'y beside it */",
        "model": "",
        "helpers": _terms(model, is_centred=False),
        "update": f"""\
$real row[{TERMS} + 1];
${{fit}}_terms(row, x);
row[{TERMS}] = y;
{_pairs(f"{entry} = {step(ACCUMULATE, entry, 'row[j]', 'row[k]')}")}
state->count += 1;""",
        "merge": _pairs(f"{entry} = {step(MERGE, entry, 'other->s[j][k]')}")
        + "\nstate->count += other->count;",
        "solve": ELIMINATION.replace("SOLVED", "params"),
        "predict": f"""\
$real row[{TERMS}], sum = 0;
${{fit}}_terms(row, x);
for (int j = 0; j < {TERMS}; j++) sum += model->params[j] * row[j];
return sum;""",
    }


def _recurrence(formula: Formula, spelling: dict[str, str]) -> dict[str, str]:
    """The code of each named value of a recurrence on the columns j and k."""
    return {name: infix(value, spelling) for name, value, _ in lower(formula).assignments}


def _centred(model: Model) -> dict[str, str]:
    is_curve, pair = model.degree > 1, (("j", "k"), [("j", "k")])
    start = "0" if is_curve else "j"  # moving the origin of powers needs both triangles
    kept = {"mean_j": "state->mean[j]", "s_jk": "state->s[j][k]"}
    update = _recurrence(
        welford.update(*pair),
        kept | {"j": "row[j]", "k": "row[k]", "delta_j": "delta[j]", "new_mean_k": "state->mean[k]"},
    )
    merge = _recurrence(
        welford.merge(*pair),
        {f"left_{name}": place for name, place in kept.items()}
        | {
            "right_mean_j": "right.mean[j]",
            "right_s_jk": "right.s[j][k]",
            "gap_j": "gap[j]",
            "gap_k": "gap[k]",
        },
    )

    def copy_origin(target: str, source: str) -> str:
        if is_curve:
            return f"{target}->origin_x = {source};"
        return f"for (int j = 0; j < {TERMS}; j++) {target}->origin_x[j] = {source}[j];"

    origin = "origin_x" if is_curve else f"origin_x[{TERMS}]"
    helpers = _terms(model, is_centred=True)
    move = f"""\
for (int j = 0; j < {TERMS}; j++) right.mean[j] += right.origin_x[j] - state->origin_x[j];
right.mean[{TERMS}] += right.origin_y - state->origin_y;"""
    if is_curve:
        move = "${fit}_move(&right, state->origin_x, state->origin_y);"
        parameters = "${fit}_state *state, $real origin_x, $real origin_y"
        summary = "Measure the same rows from another origin."
        helpers += HELPER.format(summary=summary, name="move", parameters=parameters, body=MOVE_POWERS)
    centre = "state->mean[j]" if is_curve else "(state->origin_x[j] + state->mean[j])"
    return {
        "state": f"""\
$real {origin}, origin_y; /* the first row, from which every row is measured */
$real mean[{TERMS} + 1]; /* of each column so measured, with y last */
$real s[{TERMS}][{TERMS} + 1]; /* sum of (column j - mean j)(column k - mean k){", for k >= j" * (not is_curve)} */""",
        "model": f"""\
$real {origin}, mean[{TERMS}], mean_y; /* the centre, as in the state */
$real slopes[{TERMS}]; /* of the columns about that centre */""",
        "helpers": helpers,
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
    delta[j] = {update["delta_j"]};
    state->mean[j] = {update["new_mean_j"]};
}}
{_pairs(f"state->s[j][k] = {update['new_s_jk']}", start)}""",
        "merge": f"""\
if (other->count == 0) return;
if (state->count == 0) {{
    *state = *other;
    return;
}}
/* The other rows, measured from this origin. */
${{fit}}_state right = *other;
{move}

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
{_pairs(f"state->s[j][k] = {merge['s_jk']}", start)}
state->count += right.count;""",
        "solve": f"""{ELIMINATION.replace("SOLVED", "slopes")}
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
