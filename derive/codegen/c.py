"""A solver in C99: its interface, and the frame around the statements of `c_line` or `c_columns`."""

import re
import textwrap
from string import Template

from derive.codegen import c_columns, c_line
from derive.codegen.catalogue import header
from derive.codegen.request import LINE, MAX_DEGREE, MAX_PREDICTORS, Model, Request
from derive.codegen.scalars import TOLERANCE
from derive.forms import Form

MAX_FLOAT32_DEGREE = 3  # the pivots of higher powers come near the tolerance for all data

FRAME = """\
enum {
$constants};

typedef enum {
    ${FIT}_OK = 0,
    ${FIT}_DEGENERATE = 1, /* too few rows, or a column that is constant or (nearly) dependent */
    ${FIT}_NOT_FINITE = 2  /* a NaN, an infinity or an overflow; in x these may read as degenerate */
} ${fit}_status;

/* All that is kept of the rows so far. */
typedef struct {
    unsigned long long count;
$origin$sums} ${fit}_state;

typedef struct {
    $real params[${FIT}_PARAMS]; /* $order */
$model} ${fit}_model;
$helpers
/* Start with no rows. */
${linkage}void ${fit}_init(${fit}_state *state)
{
    *state = (${fit}_state){0};
}

/* Add one row. */
${linkage}void ${fit}_update(${fit}_state *state, $x, $real y)
{
$update}

/* Add the rows of another state. Either may be empty. */
${linkage}void ${fit}_merge(${fit}_state *state, const ${fit}_state *other)
{
$merge}

/* Fit the rows so far. The model may be used only if this returns ${FIT}_OK. */
${linkage}${fit}_status ${fit}_solve(const ${fit}_state *state, ${fit}_model *model)
{
    if (state->count < ${FIT}_PARAMS) return ${FIT}_DEGENERATE;
$solve
    /* Every other value enters the first parameter, and only a finite number cancels itself. */
    if (model->params[0] - model->params[0] != 0) return ${FIT}_NOT_FINITE;
    return ${FIT}_OK;
}

/* The fitted value at x. */
${linkage}$real ${fit}_predict(const ${fit}_model *model, $x)
{
$predict}
"""
KAHAN = """
/* Kahan's summation: what rounding adds to a sum is taken off the next term. Over the reals that is 0. */
static inline void ${fit}_add($real *sum, $real *excess, $real term)
{
    const $real corrected = term - *excess;
    const $real next = *sum + corrected;
    *excess = (next - *sum) - corrected;
    *sum = next;
}
"""
FLAGS = (
    "Compiler flags: -std=c99 or later, and neither -ffast-math nor -Ofast, which reorder the arithmetic and "
    "drop the tests for NaN. Add -ffp-contract=off to keep the compiler from fusing operations. It includes "
    f"nothing and allocates nothing. `derive code` writes C for up to {MAX_PREDICTORS} predictors or degree "
    f"{MAX_DEGREE}."
)


def render(form: Form, request: Request) -> str:
    model, is_single = request.model, request.dtype == "float32"
    if is_single and model.degree > MAX_FLOAT32_DEGREE:
        raise NotImplementedError(f"float32 is limited to degree {MAX_FLOAT32_DEGREE}; use float64")
    is_line = model == LINE and form.takes == "line"
    blocks = {"origin": "", "model": "", "helpers": ""}
    blocks |= c_line.blocks(form) if is_line else c_columns.blocks(form, model)
    if is_single:
        blocks = _compensated(blocks)
    frame = Template(FRAME).safe_substitute(
        {name: block and textwrap.indent(block.rstrip() + "\n", "    ") for name, block in blocks.items()},
        helpers=blocks["helpers"],
        x="$real x" if model.predictors == 1 else "const $real x[${FIT}_PREDICTORS]",
    )
    is_header = (request.output or "").endswith(".h")
    if is_header:
        frame = f"#ifndef ${{FIT}}_H\n#define ${{FIT}}_H\n\n{frame}\n#endif\n"
    body = Template(frame).substitute(
        fit=request.name,
        FIT=request.name.upper(),
        real="float" if is_single else "double",
        tolerance=TOLERANCE[request.dtype],
        linkage="static inline " if is_header else "",
        order=_order(model),
    )
    return f"{header(form, request, model, '//', FLAGS)}\n{body}"


def _compensated(blocks: dict[str, str]) -> dict[str, str]:
    """A plain float32 sum keeps a digit or two after ten million rows, so each also keeps its error."""
    excess = textwrap.indent(re.sub(r" */\*.*", "", blocks["sums"]), "    ")
    running_sum = r"state->(?!count)(\S+) \+= (.*);"
    return blocks | {
        "sums": f"{blocks['sums']}\nstruct {{\n{excess}\n}} excess; /* the rounding error in each */",
        "helpers": blocks["helpers"] + KAHAN,
        "update": re.sub(running_sum, r"${fit}_add(&state->\1, &state->excess.\1, \2);", blocks["update"]),
    }


def _order(model: Model) -> str:
    slopes = "the coefficients " + ("in rising powers of x" if model.degree > 1 else "in the order of x")
    return "the intercept, then " * model.intercept + (slopes if model.terms > 1 else "the slope")
